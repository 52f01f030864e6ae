"""Reading a PDF's objects, any of which may be missing or of the wrong type."""

from collections.abc import Iterator
from typing import Any

from pikepdf import Array, Dictionary, Name, Object, String

ObjectId = tuple[int, int]


def dictionary(value: object) -> Dictionary:
    return value if isinstance(value, Dictionary) else Dictionary()


def items(value: object) -> list[Any]:
    return list(value.as_list()) if isinstance(value, Array) else []


def dictionaries(value: object) -> list[Dictionary]:
    return [item for item in items(value) if isinstance(item, Dictionary)]


def text(value: object) -> str:
    """A name or a string, whatever its bytes. A name reads as it does among a dictionary's keys."""
    if isinstance(value, Name):
        return bytes(value).decode(errors="surrogateescape")
    if not isinstance(value, String):
        return ""
    raw = bytes(value)
    marks = {b"\xfe\xff": "utf-16", b"\xff\xfe": "utf-16", b"\xef\xbb\xbf": "utf-8-sig"}
    encoding = next((name for mark, name in marks.items() if raw.startswith(mark)), None)
    return raw.decode(encoding, errors="replace") if encoding else str(value)


def named(tree: object) -> Iterator[tuple[str, Any]]:
    """The entries of a name tree. pikepdf's own reader raises on one whose keys are not text."""
    seen: set[ObjectId] = set()
    waiting = [dictionary(tree)]
    while waiting:
        if is_first_visit(node := waiting.pop(), seen):
            pairs = items(node.get("/Names"))
            yield from zip(map(text, pairs[::2]), pairs[1::2], strict=False)
            waiting += reversed(dictionaries(node.get("/Kids")))


def remove(holder: Object, *keys: str) -> None:
    for key in keys:
        if key in holder:
            del holder[key]


def is_first_visit(node: Object, seen: set[ObjectId]) -> bool:
    """For walking a tree that may have loops. Only an indirect object can be met twice."""
    is_new = not node.is_indirect or node.objgen not in seen
    seen.add(node.objgen)
    return is_new
