"""Scan files: finding them in folders, opening them, and taking a page out without loss."""
