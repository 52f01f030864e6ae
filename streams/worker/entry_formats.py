"""Reading a table entry that this release or an earlier one has stored."""

import json
from typing import Any

import numpy as np

from pss_inference.errors import PssError
from pss_inference.models.manifest import format_1_features
from pss_inference.page_data import Features
from pss_inference.segmentation.documents import OpenDocument, Page
from streams.worker.entry import StreamEntry

Fields = dict[str, Any]


def read_entry(stored: bytes | str) -> StreamEntry:
    fields = json.loads(stored)
    if fields["format"] == 1:
        fields = _from_format_1(fields)
    if fields["format"] != StreamEntry.model_fields["format"].default:
        raise PssError(
            f"the table has format {fields['format']}, which needs a later release of pss"
        )
    return StreamEntry.model_validate(fields)


def _from_format_1(entry: Fields) -> Fields:
    if state := entry["state"]:
        state["context"] = [_with_named_groups(page) for page in state["context"]]
        state["document"] = state["document"] and _with_page_list(state["document"])
    outbox = [(topic.removeprefix("pss."), text) for topic, text in entry["outbox"]]
    return entry | {"format": 2, "outbox": outbox}


def _with_named_groups(fields: Fields) -> Features:
    """The default recipe kept all of a page's measures in one array."""
    page = Features.model_validate(fields)
    arrays = dict(page.arrays)
    if "measures" in arrays:
        groups = format_1_features("default")["look"]
        parts = np.split(arrays.pop("measures"), np.cumsum([one["size"] for one in groups])[:-1])
        arrays |= {group["name"]: part for group, part in zip(groups, parts, strict=True)}
    return page.model_copy(update={"arrays": arrays})


def _with_page_list(old: Fields) -> OpenDocument:
    omitted, blank = set(old["omitted"]), set(old["blank"])
    held = (n for n in range(old["first_page"], old["last_page"] + 1) if n not in omitted)
    return OpenDocument(
        **{name: old[name] for name in ("id", "first_page", "last_page", "review_pages")},
        first=(old["first"]["offset"], old["first"]["index"]),
        last=(old["last"]["offset"], old["last"]["index"]),
        pages=tuple(
            Page(number, place, old["turned"].get(str(number), 0), number in blank)
            for number, place in zip(held, old["places"], strict=True)
        ),
        ends_unread=old["last_page"] in omitted,
    )
