"""Scripts that are written from the right, which a recogniser reads from the left all the same."""

import unicodedata

from bidi import get_display  # type: ignore[import-untyped]
from bidi.mirror import MIRRORED  # type: ignore[import-untyped]

_MIRRORED = str.maketrans(MIRRORED)  # From the right, an opening bracket is printed as `)`.


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters are of a script that is written from the right."""
    directions = [*map(unicodedata.bidirectional, text)]
    return directions.count("R") + directions.count("AL") > directions.count("L")


def in_reading_order(printed: str) -> str:
    """`printed` lists a line's characters from left to right."""
    if printed.isascii():
        return printed
    if not is_right_to_left(printed):
        return str(get_display(printed, base_dir="L"))
    # Unicode's algorithm undoes itself, provided that it meets each number after the word that is
    # read before it, since that word decides where the number's signs go.
    return str(get_display(printed[::-1].translate(_MIRRORED), base_dir="R"))[::-1]
