"""What a run shows as it goes, on the console and in TensorBoard."""
