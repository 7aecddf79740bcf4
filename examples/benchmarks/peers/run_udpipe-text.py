"""UDPipe 1's whole pipeline, from raw text."""

from functools import partial

from command import main
from run_udpipe import parse, train

main(partial(train, from_text=True), partial(parse, from_text=True))
