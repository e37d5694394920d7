"""A user dir with the baseline of training.py: an LM prior as it is usually written."""
