"""Reusable parts of policies."""

from spg.nn.slots import SlotEncoding, SlotLayer, SlotPolicy, dropout_mask

__all__ = ["SlotEncoding", "SlotLayer", "SlotPolicy", "dropout_mask"]
