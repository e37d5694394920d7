"""Choosing what to have translated (Miura et al., 2016), and getting it back."""
