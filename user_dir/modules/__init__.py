"""The network and its loss, in plain torch."""
