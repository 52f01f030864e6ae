"""The errors that users see. Each message is one line that names the cause."""


class PssError(Exception):
    """Something that the user can put right: a missing file, model, program or broker."""


class UnreadableError(PssError):
    """A file or page that cannot be decoded. It is data: the stream goes on without it."""
