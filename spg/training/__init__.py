"""A run, from its resolved settings to its best model."""
