"""Models: the stored form, the registry of recipes, and a package for each family of recipes."""
