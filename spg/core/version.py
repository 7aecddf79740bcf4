"""The release, and the format of the models, runs and configurations that it stores."""

__version__ = "0.3.0"
FORMAT = 2
"""Any change that an older release cannot follow raises it; see `spg.model.migration`."""
