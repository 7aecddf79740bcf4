"""Annotated words in the types of other tools."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np


def nltk_view(outputs: Iterable[Any], words: Sequence[Any]) -> Any:
    import nltk

    if trees := [output for output in outputs if isinstance(output, nltk.Tree)]:
        return trees[-1]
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


def spacy_doc(document: Any, vocab: Any) -> Any:
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    words = document.words
    spaces = [after.start > word.end for word, after in pairwise(words)] + [False] * bool(words)
    starts = [word.id == 1 for word in words]
    texts = [word.text for word in words]
    doc = Doc(Vocab() if vocab is None else vocab, texts, spaces, sent_starts=starts)
    fill_spacy(doc, range(len(words)), document)
    return doc


def fill_spacy(doc: Any, places: Sequence[int], document: Any) -> None:
    """Annotate a spaCy `Doc` whose tokens at `places` are the words. Its own spans stand."""
    from spacy.parts_of_speech import IDS
    from spacy.tokens import Span
    from spacy.util import filter_spans

    def in_tokens(span: Any) -> Span:
        first, last = places[span.first_word], places[span.end_word - 1]
        group = "" if span.group is None else str(span.group)
        return Span(doc, first, last + 1, span.label, span_id=group)

    words = document.words
    if not doc.has_extension("relations"):
        doc.set_extension("relations", getter=_spacy_relations)
    # Plain data can be stored and sent to other processes, and characters outlast a retokeniser.
    stored = doc.user_data.setdefault("spg.relations", [])
    known = {(label, *head, *tail) for label, head, tail in stored}
    for link in document.relations:
        ends = map(in_tokens, (link.head, link.tail))
        head, tail = ([own.start_char, own.end_char, own.label_] for own in ends)
        stored += [] if (link.label, *head, *tail) in known else [[link.label, head, tail]]
    for place, word in zip(places, words, strict=True):
        token = doc[place]
        if word.lemma:
            token.lemma_ = word.lemma
        if word.upos in IDS:  # spaCy takes universal tags only.
            token.pos_ = word.upos
        if tag := word.xpos or (word.upos not in IDS and word.upos):
            token.tag_ = tag
        if word.feats:
            token.set_morph(word.feats)
    if words and words[0].head is not None:
        # Token by token, each head would make spaCy go through the whole document.
        arcs = np.empty((len(doc), 2), np.uint64)
        steps, strings = arcs[:, 0].view(np.int64), doc.vocab.strings
        before = np.searchsorted(places, np.arange(len(doc)), side="right").clip(min=1) - 1
        steps[:] = np.take(places, before) - np.arange(len(doc))  # Whitespace joins a neighbour.
        arcs[:, 1] = strings.add("dep")
        for number, (place, word) in enumerate(zip(places, words, strict=True)):
            steps[place] = places[number + word.head - word.id] - place if word.head else 0
            arcs[place, 1] = strings.add(word.deprel)
        doc.from_array(["HEAD", "DEP"], arcs)
    for name, own in document.spans.items():
        found = list(map(in_tokens, own))
        earlier = set(doc.spans.setdefault(name, []))
        doc.spans[name].extend([span for span in found if span not in earlier])
        if name == "entities":  # spaCy blocks a token by a B without a type.
            blocked = [doc[t.i : t.i + 1] for t in doc if t.ent_iob_ == "B" and not t.ent_type]
            free = (span for span in found if all(t.ent_iob_ not in ("B", "I") for t in span))
            doc.set_ents([*doc.ents, *filter_spans(free)], blocked=blocked)


def _spacy_relations(doc: Any) -> list[tuple[str, Any, Any]]:
    """`doc._.relations`: each one's label, head and tail."""
    span = partial(doc.char_span, alignment_mode="expand")
    stored = doc.user_data.get("spg.relations", ())
    return [(label, span(*head), span(*tail)) for label, head, tail in stored]
