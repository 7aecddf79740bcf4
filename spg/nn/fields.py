"""Embeddings of a task's own inputs, which are added to any encoder's vectors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from attrs import evolve
from torch import nn

from spg.core.arrays import padded
from spg.core.edges import Edges
from spg.core.errors import SpgError
from spg.core.example import Sentence
from spg.core.policy import TokenVectors
from spg.data.vocabulary import Vocabulary
from spg.nn.messages import MessagePassing
from spg.nn.resizable import ResizableTable
from spg.readers.offsets import span_fault

Kinds = Mapping[str, str]
"""For each field, one of `_KINDS`."""
_KINDS = "word", "example", "vector", "edges", "spans"


class FieldEmbeddings(nn.Module):
    """A string that training never saw adds nothing. Numbers are standardised and projected.

    Edges come last, so that their messages carry the other fields. Spans are for the MDP alone.
    """

    def __init__(self, kinds: Kinds, inventory: Mapping[str, Any], width: int) -> None:
        super().__init__()
        self.kinds = {name: kind for name, kind in kinds.items() if kind not in ("edges", "spans")}
        self.tables, self.graphs = nn.ModuleList(), nn.ModuleList()
        self._edges = [name for name, kind in kinds.items() if kind == "edges"]
        self.graphs.extend(MessagePassing(width, **inventory[name]["0"]) for name in self._edges)
        self._vocabularies, self._moments = {}, {}
        for name, kind in self.kinds.items():
            if kind == "vector":
                moments = [(m["mean"], m["deviation"]) for m in inventory[name].values()]
                self._moments[name] = np.array(moments).T
                self.tables.append(nn.Linear(len(moments), width))
                continue
            self._vocabularies[name] = values = Vocabulary(inventory[name])
            self.tables.append(table := ResizableTable(len(values), width, Vocabulary.UNKNOWN))
            table.weight.detach().mul_(0.3)

    @staticmethod
    def inventory(kinds: Kinds, sentences: Sequence[Sentence]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, kind in kinds.items():
            if kind == "edges":
                weights = np.concatenate([_graph(s, name).weights for s in sentences]).tolist()
                found[name] = _moments([[weight] for weight in weights or [1.0]])
            elif kind != "spans":
                values = [value for sentence in sentences for value in _values(sentence, name)]
                found[name] = _moments(values) if kind == "vector" else Vocabulary.ranked(values)
        return found

    def forward(self, tokens: TokenVectors, sentences: Sequence[Sentence]) -> TokenVectors:
        device = tokens.vectors.device
        vectors = nn.functional.embedding(torch.from_numpy(tokens.index).to(device), tokens.vectors)
        for (name, kind), table in zip(self.kinds.items(), self.tables, strict=True):
            if kind == "vector":
                mean, deviation = self._moments[name]
                numbers = np.zeros((*tokens.index.shape, len(mean)), np.float32)
                for row, sentence in zip(numbers, sentences, strict=True):
                    row[1 : len(sentence) + 1] = (
                        np.array(sentence.fields[name]) - mean
                    ) / deviation
                vectors = vectors + table(torch.from_numpy(numbers).to(device))
                continue
            rows = [self._vocabularies[name].numbers(_values(s, name)) for s in sentences]
            if kind == "word":
                ids = np.pad(padded(rows, Vocabulary.UNKNOWN), ((0, 0), (1, 1)))
                vectors = vectors + table(torch.from_numpy(ids).to(device))
            else:
                bags = torch.from_numpy(padded(rows, Vocabulary.UNKNOWN)).to(device)
                is_known = (bags != Vocabulary.UNKNOWN)[..., None]
                vectors = vectors + (table(bags) * is_known).sum(1, keepdim=True)
        for name, graph in zip(self._edges, self.graphs, strict=True):
            vectors = graph(vectors, [_graph(sentence, name) for sentence in sentences])
        index = np.arange(tokens.index.size).reshape(tokens.index.shape)
        ends = np.minimum(np.arange(tokens.index.shape[1]), tokens.lengths[:, None] + 1)
        return evolve(tokens, vectors=vectors.flatten(0, 1), index=index[:, :1] + ends)


def field_fault(
    sentence: Sentence, kinds: Kinds, inventory: Mapping[str, Any] | None = None
) -> str | None:
    """What is wrong with a sentence's fields, if anything."""
    for name, kind in kinds.items():
        if kind not in _KINDS:
            kinds_named = ", ".join(f'"{own}"' for own in _KINDS)
            raise SpgError(f'the field "{name}" must be one of {kinds_named}, not {kind!r}')
        if name not in sentence.fields:
            return f'the task needs the field "{name}", and this input has none'
        value = sentence.fields[name]
        if kind == "edges" and not Edges.of(value, len(sentence)):
            return (
                f'"{name}" must list each token\'s neighbours, as positions from 0 to '
                f"{len(sentence) - 1}, or all as pairs of such a position and a finite number"
            )
        if kind == "spans" and (cause := span_fault(name, value, len(sentence))):
            return cause
        if kind in ("edges", "spans"):
            continue
        if kind == "vector":
            size = len(inventory[name]) if inventory else None
            if not _are_vectors(value, len(sentence), size):
                count = size or "equally many"
                return f'"{name}" must be a list with {count} finite numbers for each word'
            continue
        is_list = isinstance(value, tuple) and all(isinstance(item, str) for item in value)
        if kind == "word" and not (is_list and len(value) == len(sentence)):
            return f'"{name}" must be a list with a string for each word'
        if not (is_list or isinstance(value, str)):
            return f'"{name}" must be a string or a list of strings'
    return None


def _are_vectors(value: Any, count: int, size: int | None) -> bool:
    try:
        array = np.array(value)
    except ValueError:  # The lists differ in length.
        return False
    has_shape = (
        array.ndim == 2 and array.size > 0 and array.shape == (count, size or array.shape[1])
    )
    return has_shape and array.dtype.kind in "biuf" and bool(np.isfinite(array).all())


def _moments(vectors: Sequence[Any]) -> dict[str, dict[str, float]]:
    """By dimension. A vector of another size than the first is refused when it is read."""
    columns = np.array([vector for vector in vectors if len(vector) == len(vectors[0])], float).T
    return {
        str(number): {"mean": float(column.mean()), "deviation": float(column.std()) or 1.0}
        for number, column in enumerate(columns)
    }


def _values(sentence: Sentence, name: str) -> Sequence[Any]:
    value = sentence.fields[name]
    return [value] if isinstance(value, str) else value


def _graph(sentence: Sentence, name: str) -> Edges:
    graph = Edges.of(sentence.fields[name], len(sentence))
    assert graph, "`field_fault` comes first"
    return graph
