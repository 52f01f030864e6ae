"""`pss watch`: files that a scanner drops in a folder, as streams."""
