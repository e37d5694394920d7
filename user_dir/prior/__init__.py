"""The teacher: its vocabulary, its hidden states and their cache."""
