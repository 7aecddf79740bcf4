"""Mutation fuzzing of the readers: any bytes must give examples or a located error.

python tests/fuzz.py READER CPU_SECONDS [SEED]
"""

import gzip
import io
import logging
import math
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from random import Random

import spg
from spg.data import read_examples
from spg.data.vectors import read_vectors
from spg.registry import find_task

FILES = Path(__file__).parent / "fixtures" / "files"
TREES = [*FILES.parents[1].rglob("*.mrg"), *FILES.glob("*.psd"), *FILES.glob("*.tbf")]
PIECES = [
    *(bytes([byte]) for byte in b'\t\n\r ()#_-.,;"=[]{}:\\019\0\x1a\xff'),
    *(
        text.encode()
        for text in "\ufeff \xa0 \u2028 \x85 ² ٣ e\u0301 -1 1-2 1.1 nan 1e99".split(" ")
    ),
    *(text.encode() for text in "-NONE- -LRB- -DOCSTART- B- I-X E-X S-X O null \\ud800".split()),
    *(b"# global.columns = FORM ID\n", b'"a,b"', b" 0=", b"(CODE <a>)", b"*T*"),
    *(b"\n\n", b"\n1\t", b"# sent_id = a\n", b"\xff\xfe", b"9" * 5000, b"(" * 3000, b"[" * 3000),
]
OPTIONS = [
    spg.ReadOptions(),
    spg.ReadOptions(skip_invalid=True),
    *(spg.ReadOptions(separator=name, skip_invalid=True) for name in ("spaces", "comma")),
    spg.ReadOptions(encoding="cp1252"),
]


def mutated(data, rng, others):
    for _ in range(rng.choice((1, 1, 2, 3, 6))):
        start = rng.randint(0, len(data))
        end = start + rng.choice((0, 1, 1, 2, 5, 30, len(data)))
        other = rng.choice(others)
        offset = rng.randint(0, len(other))
        spliced = other[offset : offset + rng.randint(0, 60)]
        piece = rng.choice((b"", rng.choice(PIECES), rng.choice(PIECES), rng.randbytes(1), spliced))
        data = data[:start] + piece + data[end:]
    return data


def packed(data, rng):
    if rng.random() < 0.5:
        return gzip.compress(data, mtime=0)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", rng.choice((0, 8, 12))) as archive:
        archive.writestr(zipfile.ZipInfo("a"), data, archive.compression)
    return buffer.getvalue()


def format_reader(formats, seeds):
    """Reads as gold or for prediction, which includes tokenised text, and writes gold back."""

    def read(file, rng):
        file_format, gold = rng.choice(formats), rng.random() < 0.6
        for example in read_examples(file, file_format, rng.choice(OPTIONS), gold=gold):
            assert example.sentence.words and all(example.sentence.words)
            "".join(example.sentence.words).encode()
            if gold:
                file_format.write(example, example.gold).encode()

    return read, [*seeds, (FILES / "12_literal_parentheses.txt").read_bytes()]


def task_reader(names, files=()):
    tasks = [find_task(name)() for name in names]
    written = [t.format().write(e, e.gold).encode() for t in tasks for e in t.sample()[:6]]
    seeds = [*written, written[0] + written[1], *(file.read_bytes() for file in files)]
    return format_reader([task.format() for task in tasks], seeds)


def json_lines_reader():
    from spg.plain.jsonl import JsonLines

    return format_reader(
        [JsonLines()], [b'{"words": ["a", "b"], "tags": ["X", "Y"], "output": [1, 0]}\n' * 2]
    )


def parameter_reader():
    task = find_task("con.span")
    rules = (
        b"# rules\nLABELED 1\nDELETE_LABEL TOP\nDELETE_LABEL ,\nEQ_LABEL ADVP PRT\nCUTOFF_LEN 40\n"
    )
    return lambda file, _: task(task.Options(evalb=str(file))).metric(), [rules]


def vector_reader():
    seeds = [b"the 0.1 -2\nowl 3e-1 4\n", b"2 3\na 1 2 3 \n. . 4 5 6 \n"]
    return lambda file, rng: read_vectors(file, {"owl"}, rng.randint(0, 3)), seeds


READERS = {
    "conll": lambda: task_reader(["dep.swap", "seq.tag"], sorted(FILES.glob("*.conll*"))),
    "ud": lambda: task_reader(["seq.segment", "seq.lemma", "ud.pipeline"], FILES.glob("01*")),
    "penn": lambda: task_reader(["con.span"], sorted(TREES)),
    "entities": lambda: task_reader(["seq.ner"]),
    "jsonl": json_lines_reader,
    "prm": parameter_reader,
    "vectors": vector_reader,
}


def fuzz(reader, keep_going, seed=0):
    """Returns how many inputs were read and how many were refused."""
    read, seeds = READERS[reader]()
    rng, pool, accepted, refused = Random(seed), seeds * 3, 0, 0
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        file = Path(folder, "input")
        while keep_going(accepted + refused):
            data = text = mutated(rng.choice(pool), rng, seeds)
            if rng.random() < 0.04:
                data = mutated(packed(text, rng), rng, seeds)
            file.write_bytes(data)
            try:
                read(file, rng)
            except spg.InputError as error:
                assert error.location.path == str(file), data
                # A damaged archive can unpack into any number of lines.
                last_line = len(text) + 2 if data is text else math.inf
                assert 1 <= error.location.line <= last_line, data[:2000]
                refused += 1
            except Exception as error:
                raise AssertionError(f"{reader} failed on {data[:2000]!r}") from error
            else:
                accepted += 1
                if 20 < len(text) < 1500:  # Mutating survivors again reaches deeper faults.
                    pool[rng.randrange(len(seeds), len(pool))] = text
    return accepted, refused


if __name__ == "__main__":
    name, seconds, seed = [*sys.argv[1:], 0][:3]
    logging.getLogger("spg").setLevel(logging.ERROR)
    counts = fuzz(name, lambda _: time.process_time() < float(seconds), int(seed))
    print(f"{name}: {counts[0]:,} inputs read, {counts[1]:,} refused with a location")
