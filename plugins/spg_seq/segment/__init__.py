"""Segmentation: from raw text to sentences, tokens and words."""
