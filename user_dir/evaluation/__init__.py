"""Scores, significance and plots."""
