"""The CPU time of one warm call on a sentence of 20 words, and of spaCy's if a pipeline is named.

python examples/benchmarks/latency.py MODEL [SPACY_PIPELINE]
"""

import statistics
import sys
import time
from collections.abc import Callable

import torch

import spg

TEXT = (
    "The committee said on Monday that it would review the new plans "
    "before any of the work could begin."
)


def milliseconds(nlp: Callable[[str], object]) -> float:
    """The median, which the first calls do not move."""
    times = []
    for _ in range(300):
        start = time.process_time()
        nlp(TEXT)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    torch.set_num_threads(1)
    model, *peers = sys.argv[1:]
    print(f"spg {milliseconds(spg.load(model)):.1f} ms")
    for name in peers:
        import spacy

        print(f"spaCy {milliseconds(spacy.load(name, exclude=['ner'])):.1f} ms")
