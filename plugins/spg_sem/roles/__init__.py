"""Semantic role labelling with PropBank spans."""
