"""The feature groups that this release computes for the default recipe, by network."""

from dataclasses import replace

from pss_inference.models.feature_groups import FeatureGroup, NetworkInputs

# What `description.describe` measures on one page.
PAGE_GROUPS = (
    FeatureGroup("page.landscape", version=1, size=1),
    FeatureGroup("page.style", version=1, size=5),
    FeatureGroup("page.glyph_scatter", version=1, size=3),
    FeatureGroup("page.layout", version=1, size=45),
    FeatureGroup("page.ink", version=1, size=19),
    FeatureGroup("page.wording", version=1, size=68),
    FeatureGroup("page.numbering", version=1, size=11),
)
# What `comparison.compare` finds of a page and the one before it.
PAIR_GROUPS = (
    FeatureGroup("pair.style", version=1, size=11),
    FeatureGroup("pair.typeface", version=1, size=12),
    FeatureGroup("pair.pictures", version=1, size=14),
    FeatureGroup("pair.line_places", version=1, size=12),
    FeatureGroup("pair.running_lines", version=1, size=18),
    FeatureGroup("pair.vocabulary", version=1, size=9),
    FeatureGroup("pair.numbering", version=1, size=8),
)
IMAGE = FeatureGroup("ink", version=1, size=160)
_ROLES = FeatureGroup("window.roles", version=1, size=12)


def of_page_before(name: str) -> str:
    """The name under which the fusion takes a page group of the page before."""
    return name.replace("page.", "before.", 1)


INPUTS: NetworkInputs = {
    "backbone": (IMAGE,),
    "text": (
        FeatureGroup("tokens", version=1, size=24),
        FeatureGroup("traits", version=1, size=37),
    ),
    "topics": (FeatureGroup("words", version=1, size=0),),
    "look": PAGE_GROUPS,
    "fusion": (
        _ROLES,
        *PAGE_GROUPS,
        *(replace(group, name=of_page_before(group.name)) for group in PAGE_GROUPS),
        FeatureGroup("window.topic_distances", version=1, size=4),
        FeatureGroup("window.image_likeness", version=1, size=3),
        *PAIR_GROUPS,
    ),
    "attention": (
        FeatureGroup("signature", version=1, size=256),
        FeatureGroup("attention.slots", version=1, size=27),
        FeatureGroup("attention.page", version=1, size=21),
    ),
    "memory": (
        FeatureGroup("memory.scores", version=1, size=17),
        FeatureGroup("memory.first_page", version=1, size=44),
        FeatureGroup("memory.neighbours", version=1, size=68),
        FeatureGroup("memory.sequence", version=1, size=36),
        FeatureGroup("memory.contrast", version=1, size=32),
        FeatureGroup("memory.regression", version=1, size=16),
        _ROLES,
        PAGE_GROUPS[-1],
        *PAIR_GROUPS,
    ),
    "labelled": (
        FeatureGroup("labelled.logit", version=1, size=1),
        FeatureGroup("labelled.neighbours", version=1, size=62),
        FeatureGroup("labelled.mistakes", version=1, size=29),
    ),
}
SECOND_STAGE = frozenset({"attention", "memory", "labelled"})  # Models of format 1 have none.
