"""The dependency sample, with capitals, lemmas and features."""

from attrs import evolve

from spg import Example, Sentence
from spg.data import ConllRows
from spg_dep import sample_corpus

_IRREGULAR = {"found": "find", "sold": "sell", "hid": "hide", "slept": "sleep", "said": "say"}
_IRREGULAR |= {"thought": "think", "heard": "hear", "carried": "carry", "dropped": "drop"}
_IRREGULAR |= {"arrived": "arrive"}
_FEATURES = {"NOUN": "Number=Sing", "VERB": "Tense=Past|VerbForm=Fin", "PRON": "PronType=Rel"}


def treebank_sample() -> list[Example]:
    return [_annotated(example) for example in sample_corpus()[:400]]


def _annotated(example: Example) -> Example:
    words, tree = example.sentence.words, example.gold
    forms = [words[0].capitalize(), *words[1:]]
    rows = []
    for number, (word, tag) in enumerate(zip(words, example.sentence.tags or (), strict=True)):
        lemma = _IRREGULAR.get(word, word.removesuffix("ed")) if tag == "VERB" else word
        misc = "SpaceAfter=No" if number == len(words) - 2 else "_"
        arc = str(tree.heads[number]), tree.labels[number]
        feats = _FEATURES.get(tag, "_")
        rows.append([str(number + 1), forms[number], lemma, tag, "_", feats, *arc, "_", misc])
    return evolve(example, sentence=Sentence(forms), source=ConllRows(rows, rows, []))
