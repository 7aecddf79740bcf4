"""NLTK's sample of the Penn Treebank as dependencies. It has a word, a tag and a head a line."""

from spg import ReadOptions, Splits
from spg.data import atomic_write, cache_folder, nltk_corpus, read_lines, split_on_blank_lines


def fetch_nltk_sample() -> Splits:
    """The sample as one cached CoNLL-X file. It has no labels, so its arcs get `root` and `dep`."""
    converted = cache_folder() / "nltk" / "dependency_treebank.conllx"
    if not converted.exists():
        files = nltk_corpus("dependency_treebank", r".*\.dp")
        converted.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(converted) as stream:
            for file in files:
                for block in split_on_blank_lines(str(file), read_lines(file), ReadOptions()):
                    for position, (number, text) in enumerate(block.lines, 1):
                        if len(cells := text.split("\t")) != 3:
                            raise block.error(number, "expected a word, a tag and a head")
                        word, tag, head = cells
                        label = "root" if head == "0" else "dep"
                        row = [str(position), word, "_", tag, tag, "_", head, label, "_", "_"]
                        stream.write("\t".join(row).encode() + b"\n")
                    stream.write(b"\n")
    return Splits([converted])
