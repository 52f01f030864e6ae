"""All that knows Tesseract: its language files, its line recogniser and its program."""
