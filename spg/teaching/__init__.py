"""Asking people about a model's predictions, and training on their answers."""
