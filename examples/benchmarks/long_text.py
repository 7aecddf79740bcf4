"""Time and memory of a pipeline of several models, on a text and on ten times as much.

python examples/benchmarks/long_text.py TEXT MODEL [MODEL ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure

if __name__ == "__main__":
    text, models = Path(sys.argv[1]).read_text("utf-8") + "\n\n", sys.argv[2:]
    with TemporaryDirectory() as folder:
        for name, own in (("start-up", "Owls hoot."), ("once", text), ("ten times", text * 10)):
            (file := Path(folder, "text.txt")).write_text(own, "utf-8")
            usage = measure(sys.executable, "-m", "spg", "predict", *models, file, "--json")
            print(f"{name:10}{usage.seconds:7.1f} s{usage.megabytes:7,.0f} MB", flush=True)
