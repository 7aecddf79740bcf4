"""Training algorithms. Each chooses trajectories and applies a pure loss to them."""
