"""The networks that score the systems' actions."""
