"""Two passes through a feeder that scans one side, as one stack."""

from collections.abc import Sequence
from typing import TypeVar

from pss_inference.errors import PssError

T = TypeVar("T")


def collated(fronts: Sequence[T], backs: Sequence[T], names: tuple[object, object]) -> list[T]:
    """Each front and then its back. The stack was turned over whole, so the backs are reversed."""
    if len(fronts) != len(backs):
        raise PssError(
            f"cannot collate: the page counts do not match, with {len(fronts)} in {names[0]} and"
            f" {len(backs)} in {names[1]}; a sheet may have been missed, so scan them again"
        )
    return [page for sheet in zip(fronts, reversed(backs), strict=True) for page in sheet]
