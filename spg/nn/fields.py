"""Embeddings of a task's own inputs, which are added to any encoder's vectors."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import nn

from spg.core.arrays import padded
from spg.core.errors import SpgError
from spg.core.example import Sentence
from spg.core.policy import TokenVectors
from spg.data.vocabulary import Vocabulary
from spg.nn.resizable import ResizableTable

Kinds = Mapping[str, str]
"""For each field, "word" or "example"."""


class FieldEmbeddings(nn.Module):
    """A value that training never saw adds nothing."""

    def __init__(self, kinds: Kinds, inventory: Mapping[str, Any], width: int) -> None:
        super().__init__()
        for name, kind in kinds.items():
            if kind not in ("word", "example"):
                raise SpgError(f'the field "{name}" must be "word" or "example", not {kind!r}')
        self.kinds = kinds
        self.vocabularies = [Vocabulary(inventory[name]) for name in kinds]
        self.tables = nn.ModuleList(
            ResizableTable(len(values), width, Vocabulary.UNKNOWN) for values in self.vocabularies
        )
        with torch.no_grad():
            for weights in self.parameters():
                weights.mul_(0.3)

    @staticmethod
    def inventory(kinds: Kinds, sentences: Sequence[Sentence]) -> dict[str, list[str]]:
        return {
            name: Vocabulary.ranked(chain.from_iterable(_values(s, name) for s in sentences))
            for name in kinds
        }

    def forward(self, tokens: TokenVectors, sentences: Sequence[Sentence]) -> TokenVectors:
        device = tokens.vectors.device
        vectors = nn.functional.embedding(torch.from_numpy(tokens.index).to(device), tokens.vectors)
        for name, values, table in zip(self.kinds, self.vocabularies, self.tables, strict=True):
            rows = [values.numbers(_values(sentence, name)) for sentence in sentences]
            if self.kinds[name] == "word":
                numbers = np.pad(padded(rows, Vocabulary.UNKNOWN), ((0, 0), (1, 1)))
                vectors = vectors + table(torch.from_numpy(numbers).to(device))
            else:
                bags = torch.from_numpy(padded(rows, Vocabulary.UNKNOWN)).to(device)
                is_known = (bags != Vocabulary.UNKNOWN)[..., None]
                vectors = vectors + (table(bags) * is_known).sum(1, keepdim=True)
        index = np.arange(tokens.index.size).reshape(tokens.index.shape)
        ends = np.minimum(np.arange(tokens.index.shape[1]), tokens.lengths[:, None] + 1)
        return TokenVectors(vectors.flatten(0, 1), index[:, :1] + ends, tokens.lengths)


def field_fault(sentence: Sentence, kinds: Kinds) -> str | None:
    """What is wrong with a sentence's fields, if anything."""
    for name, kind in kinds.items():
        if name not in sentence.fields:
            return f'the task needs the field "{name}", and this input has none'
        value = sentence.fields[name]
        is_list = isinstance(value, tuple) and all(isinstance(item, str) for item in value)
        if kind == "word" and not (is_list and len(value) == len(sentence)):
            return f'"{name}" must be a list with a string for each word'
        if not (is_list or isinstance(value, str)):
            return f'"{name}" must be a string or a list of strings'
    return None


def _values(sentence: Sentence, name: str) -> Sequence[str]:
    value = sentence.fields[name]
    return [value] if isinstance(value, str) else value
