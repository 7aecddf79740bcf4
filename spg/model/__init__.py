"""A trained model: storing it, loading it, predicting and scoring. It knows nothing of training."""
