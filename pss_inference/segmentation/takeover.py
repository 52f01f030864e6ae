"""Handing an open stream to another model, whose features and memory must be made anew."""

from collections.abc import Sequence

from pss_inference.page_data import EncodedPage, Features
from pss_inference.segmentation.documents import Place
from pss_inference.segmentation.step import CONTEXT_PAGES, BoundaryModel, StreamState


def places_to_encode_again(state: StreamState) -> list[Place]:
    """The last two pages, after the open document's first, with which the new memory begins."""
    pages = state.document.pages if state.document else ()
    first = [page.source for page in pages if not page.blank][:1]
    return sorted({*first, *state.context_places})


def taken_over(
    model: BoundaryModel, state: StreamState, pages: Sequence[EncodedPage]
) -> StreamState:
    """`pages` are what `model` makes of those places. With none, `step` will cut for review."""
    readable = [page for page in pages if isinstance(page, Features)]
    context, memory = tuple(readable[:1]), None
    for page in readable[1:]:
        _, kept, memory = model.judge(context, page, memory)
        context = (*context, kept)[-CONTEXT_PAGES:]
    return state.model_copy(update={"model": model.id, "context": context, "memory": memory})
