"""Structured prediction by imitation learning and policy gradient. docs/api.md lists the API."""

import lazy_loader

# The names of __init__.pyi are imported on first use, so that `spg --help` loads no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
