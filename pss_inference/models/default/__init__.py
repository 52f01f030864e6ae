"""The default model: what it measures on a page, how it compares two, and its networks."""
