"""The criterion that fairseq registers."""
