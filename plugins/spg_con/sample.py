"""Invented trees: a corpus drawn from a small grammar, and a few tiny ones."""

import random
from collections.abc import Iterable

from spg import Block, Example, Line, ReadOptions
from spg_con.labels import category
from spg_con.penn import PennFormat

# Each phrase's expansions, with their weights. A slash joins a phrase to its role, which decides
# where a prepositional phrase attaches. A function tag does not change how a phrase expands.
_PHRASES = {
    "S/main": {"NP-SBJ VP .": 8, "PP-LOC/place , NP-SBJ VP .": 2, "S , CC S .": 1, "VP/order .": 1},
    "S": {"NP-SBJ VP": 1},
    "S/infinitive": {"VP/to": 1},
    "SBAR": {"IN/that S": 1},
    "NP": {"DT NN": 6, "DT JJ NN": 3, "PRP": 2, "NNS": 2, "NP/base PP/kind": 2, "DT ADJP NN": 1},
    "NP/base": {"DT NN": 2, "DT JJ NN": 1, "NNS": 1},
    "ADJP": {"RB/degree JJ": 1},
    "ADVP": {"RB": 1},
    "VP": {
        "VBD NP": 6,
        "VBD NP PP-LOC/place": 3,
        "VBD/alone ADVP": 2,
        "VBD/alone": 1,
        "VBD/say SBAR": 1,
        "VBD/want S/infinitive": 1,
    },
    "VP/to": {"TO VP/order": 1},
    "VP/order": {"VB NP": 2, "VB NP PP-LOC/place": 1},
    "PP/place": {"IN NP": 1},
    "PP/kind": {"IN/of NP": 1},
}
_WORDS = {
    "DT": "the a every that",
    "NN": "gate fern ladder pond baker kettle heron lantern orchard barge meadow weaver",
    "NNS": "hinges ferns sailors plums geese candles",
    "JJ": "wet quiet narrow rusty green patient",
    "PRP": "we they she you",
    "RB": "slowly early twice outside",
    "RB/degree": "very rather too",
    "VB": "paint find carry mend watch",
    "VBD": "painted found carried mended watched followed",
    "VBD/alone": "creaked slept waited vanished",
    "VBD/say": "said heard knew",
    "VBD/want": "wanted tried hoped",
    "IN": "near behind under beside",
    "IN/of": "of from",
    "IN/that": "that whether",
    "CC": "and but",
    "TO": "to",
    ",": ",",
    ".": ".",
}
_TINY = (
    "(S (NN Run))",
    "(S (NP-SBJ (NN Fog)) (VBD lifted))",
    "(S (NP (JJ Wet) (NN paint)))",
    "(S (VB Mend) (NP (NN it)))",
    "(S (NP-SBJ (DT The) (NN gate)) (VBD creaked))",
    "(S (VB Mend) (NP (DT the) (NN gate)))",
)


def sample_corpus(size: int = 1000, function_tags: bool = False) -> list[Example]:
    rng = random.Random(0)
    return _read("<sample>", (_expand("S/main", rng) for _ in range(size)), function_tags)


def tiny_examples(max_words: int, function_tags: bool = False) -> list[Example]:
    examples = _read("<tiny>", _TINY, function_tags)
    return [example for example in examples if len(example.sentence) <= max_words]


def _expand(symbol: str, rng: random.Random) -> str:
    label, slash, role = symbol.partition("/")
    if symbol in _WORDS:
        return f"({label} {rng.choice(_WORDS[symbol].split())})"
    expansions = _PHRASES[category(label) + slash + role]
    [children] = rng.choices(list(expansions), list(expansions.values()))
    return f"({label} {' '.join(_expand(child, rng) for child in children.split())})"


def _read(name: str, trees: Iterable[str], function_tags: bool) -> list[Example]:
    blocks = (Block(name, [Line(number, tree)]) for number, tree in enumerate(trees, 1))
    penn = PennFormat(function_tags=function_tags)
    return [penn.parse(block, ReadOptions(), gold=True) for block in blocks]
