"""Reusable parts of policies."""

from spg.nn.dropout import dropout_mask
from spg.nn.forest import ForestLSTM
from spg.nn.pointer import PointerPolicy
from spg.nn.slots import SlotEncoding, SlotLayer, SlotPolicy
from spg.nn.table import Table

__all__ = [
    "ForestLSTM",
    "PointerPolicy",
    "SlotEncoding",
    "SlotLayer",
    "SlotPolicy",
    "Table",
    "dropout_mask",
]
