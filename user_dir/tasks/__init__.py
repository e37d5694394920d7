"""The task that takes the place of fairseq's `translation`."""
