"""The interfaces that plugins implement. Import them from `spg`."""
