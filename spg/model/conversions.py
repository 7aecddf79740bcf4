"""Annotated words in the types of other tools."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from attrs import evolve

from spg.core.example import Example
from spg.data import ConllColumn, ConllFormat

_COLUMNS = "lemma", "upos", "xpos", "feats", "head", "deprel"


def conll_rows(example: Example, words: Sequence[Any]) -> str:
    """For a task with another format. An entity tag goes into MISC, as `NER=B-PER`."""
    columns: dict[int, list[str]] = {
        ConllColumn[name.upper()]: [str(getattr(word, name)) for word in words]
        for name in _COLUMNS
        if getattr(words[0], name) is not None
    }
    if words[0].entity:
        columns[ConllColumn.MISC] = [f"NER={word.entity}" for word in words]
    return ConllFormat.write_columns(evolve(example, source=None), columns)


def nltk_view(output: Any, words: Sequence[Any]) -> Any:
    import nltk

    if isinstance(output, nltk.Tree):
        return output
    tags = [word.upos or word.xpos for word in words]
    if words[0].head is not None:
        graph = nltk.DependencyGraph()
        for word, tag in zip(words, tags, strict=True):
            node = {"address": word.id, "word": word.text, "lemma": word.lemma, "ctag": tag}
            node |= {"tag": word.xpos or tag, "feats": word.feats}
            graph.nodes[word.id].update(node | {"head": word.head, "rel": word.deprel})
            graph.nodes[word.head]["deps"][word.deprel].append(word.id)
        root = next(word for word in words if word.head == 0)
        graph.root, graph.top_relation_label = graph.nodes[root.id], root.deprel
        return graph
    if words[0].entity:
        rows = [(word.text, tag, word.entity) for word, tag in zip(words, tags, strict=True)]
        return nltk.chunk.conlltags2tree(rows)
    return [(word.text, tag) for word, tag in zip(words, tags, strict=True)]


def spacy_doc(sentences: Sequence[Sequence[Any]], vocab: Any) -> Any:
    from spacy.parts_of_speech import IDS
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    words = [word for sentence in sentences for word in sentence]
    names = {"lemmas": "lemma", "pos": "upos", "tags": "xpos", "morphs": "feats"}
    names |= {"deps": "deprel", "ents": "entity", "heads": "head"}
    columns = {key: [getattr(word, name) for word in words] for key, name in names.items()}
    columns = {key: values for key, values in columns.items() if words and values[0] is not None}
    if not set(columns.get("pos", ())) <= IDS.keys():  # spaCy takes universal tags only.
        columns.setdefault("tags", columns.pop("pos"))
    if "heads" in columns:
        columns["heads"] = [n + (w.head - w.id if w.head else 0) for n, w in enumerate(words)]
    else:
        columns["sent_starts"] = [word.id == 1 for word in words]
    spaces = [after.start > word.end for word, after in pairwise(words)] + [False] * bool(words)
    vocab = Vocab() if vocab is None else vocab
    return Doc(vocab, [word.text for word in words], spaces, **columns)
