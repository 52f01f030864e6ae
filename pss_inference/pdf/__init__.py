"""Building a document's PDF, naming it and filing it in a folder."""

DEFAULT_NAME = "{stream}-{page}"  # It stands here so that `--help` need import nothing else.
