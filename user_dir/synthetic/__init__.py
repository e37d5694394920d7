"""Making more training data, and cleaning what there is."""
