"""Reading a PDF's objects, any of which may be missing or of the wrong type."""

from typing import Any

from pikepdf import Array, Dictionary, Object

ObjectId = tuple[int, int]


def dictionary(value: object) -> Dictionary:
    return value if isinstance(value, Dictionary) else Dictionary()


def items(value: object) -> list[Any]:
    return list(value.as_list()) if isinstance(value, Array) else []


def dictionaries(value: object) -> list[Dictionary]:
    return [item for item in items(value) if isinstance(item, Dictionary)]


def remove(holder: Object, *keys: str) -> None:
    for key in keys:
        if key in holder:
            del holder[key]


def is_first_visit(node: Object, seen: set[ObjectId]) -> bool:
    """For walking a tree that may have loops. Only an indirect object can be met twice."""
    is_new = not node.is_indirect or node.objgen not in seen
    seen.add(node.objgen)
    return is_new
