"""Making a trained model fit to hand to others."""
