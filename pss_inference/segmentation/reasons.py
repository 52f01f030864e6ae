"""Why a page is marked for review. `pss_inference.filing.sheets` has the reasons of its own."""

from collections.abc import Mapping

from pss_inference.page_data import Extra

# For each marked page, its reasons. They are plain text, so that a later release can add more.
Reasons = Mapping[int, tuple[str, ...]]

UNSURE = "unsure whether a document starts here"
UNREADABLE = "page cannot be read"
UNANALYSED = "page was not analysed"
AFTER_UNREAD = "follows a page that was not read"
ALL_BLANK = "every page is blank"
SEPARATOR_CODE = "separator code on a page with content"
NOT_ARRIVED = "pages did not arrive"
TOO_LONG = "document is too long"
MAY_CONTINUE = "document may continue"
RESUMED = "may continue an earlier document"


def of_extra(extra: Extra) -> str:
    return f"affects {extra.what}"


def added(reasons: Reasons, page: int, *new: str) -> dict[int, tuple[str, ...]]:
    return {**reasons, page: tuple(dict.fromkeys([*reasons.get(page, ()), *new]))}


def phrase(reasons: Reasons) -> str:
    """For a result line, which the name of an attachment must not break."""
    each = (f"page {page}: {', '.join(own)}" for page, own in reasons.items())
    return " ".join("; ".join(each).split())
