"""Tools for experiments: error propagation, significance and sweeps."""
