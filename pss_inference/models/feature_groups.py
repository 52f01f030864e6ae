"""Named, versioned groups of features, of which a network's input is put together.

A model's manifest lists the groups that each of its networks takes, in order. So a release can add
a group, and older models go on without it. To change what a group means, add it under a new name
and keep the old one for the models that list it. Raising its version refuses those models.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from pss_inference.errors import PssError


@dataclass(frozen=True)
class FeatureGroup:
    """A run of values that belong together and are computed in one place."""

    name: str
    version: int
    size: int  # The length of its last axis, or 0 if that depends on the page.


NetworkInputs = Mapping[str, Sequence[FeatureGroup]]  # By the name of the network.


def total_size(groups: Sequence[FeatureGroup]) -> int:
    return sum(group.size for group in groups)


def check_available(wanted: NetworkInputs, available: NetworkInputs, optional: Set[str]) -> None:
    """Raises PssError unless this release computes every group as the model learnt it."""
    if wanted.keys() not in (available.keys(), available.keys() - optional):
        raise PssError(f"it must list the features of these networks: {', '.join(available)}")
    for network, groups in wanted.items():
        known = {group.name: group for group in available[network]}
        for group in groups:
            ours = known.get(group.name)
            subject = f"version {group.version} of the feature group {group.name!r}"
            if ours is None or ours.version < group.version:
                raise PssError(f"{subject} needs a later release of pss")
            if ours != group:
                raise PssError(f"{subject} is not what this release computes: train the model anew")
