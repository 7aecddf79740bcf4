"""The four transition systems, each with its oracle."""
