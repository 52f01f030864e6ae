"""Segmentation, the fast half of the work: features to documents and events, in page order."""
