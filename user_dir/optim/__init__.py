"""The optimizer that fairseq registers."""
