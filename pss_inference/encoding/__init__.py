"""Encoding, the slow half of the work: pages to features, on every core."""
