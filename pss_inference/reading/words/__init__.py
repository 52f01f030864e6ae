"""Every word of a page, in its place and in the order of reading, for a searchable PDF."""
