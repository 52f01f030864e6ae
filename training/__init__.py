"""Data sets, training recipes and scoring."""
