"""A run's settings: flags, a file and defaults in, one resolved `Config` out."""
