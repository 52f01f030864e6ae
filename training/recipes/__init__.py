"""`pss train`: a module for each recipe in the registry, with a function `train`."""
