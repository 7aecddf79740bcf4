"""Tasks written for one example in plain Python, and the adapter that batches them."""
