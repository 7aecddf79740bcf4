"""Settings, the training loop, saved models and their use."""
