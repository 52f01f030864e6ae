"""Building a document's PDF, naming it and filing it in a folder."""
