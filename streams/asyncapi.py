"""The topics as an AsyncAPI document: `python -m streams.asyncapi > docs/asyncapi.json`."""

import json
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from pss_inference.runtime.extras import DISTRIBUTION
from pss_inference.segmentation.events import EVENT_TYPES
from streams.kafka.names import Names
from streams.kafka.records import (
    CLOUDEVENT,
    END,
    LEFT_OUT,
    MAY_CONTINUE,
    PAGE,
    PART,
    PARTS,
    REASON,
    SCAN,
)
from streams.worker.entry import DeadLetter

_topic = Names().topic
_PAGES, _EVENTS, _DEAD_LETTERS = _topic("pages"), _topic("events"), _topic("dead-letter")
_KEYED = {"kafka": {"key": {"type": "string", "description": "The stream's name"}}}
_PAGE_HEADERS = {
    PAGE: "The number of the record's first page, from 1",
    END: "true closes the stream after this record",
    SCAN: "Any text that differs each time a stack is scanned on purpose",
    MAY_CONTINUE: "With end: the last document may be unfinished, and needs review",
    REASON: "On an empty record: why its page could not be sent",
    LEFT_OUT: "A JSON list of Extra: what the value lacks, with its pages counted from 0",
    PART: "true marks a part of a record that is too large for the topic",
    PARTS: "On an empty record: JSON with the digest and the offsets of its parts",
}


def _draft_7(schema: Any) -> Any:
    """AsyncAPI's schemas are of an older draft, in which a tuple is a list of `items`."""
    return json.loads(json.dumps(schema).replace('"prefixItems"', '"items"'))


def _cloudevent(kind: str, data: Any) -> dict[str, Any]:
    texts = {name: {"type": "string"} for name in ("id", "source", "subject", "datacontenttype")}
    fields = {"specversion": {"const": "1.0"}, "type": {"const": kind}, **texts, "data": data}
    payload = {"type": "object", "properties": fields, "required": [*fields]}
    return {"contentType": CLOUDEVENT, "bindings": _KEYED, "payload": payload}


def document() -> dict[str, Any]:
    models: list[type[BaseModel]] = [*EVENT_TYPES.values(), DeadLetter]
    references, definitions = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
    )
    schemas = {model: reference for (model, _), reference in references.items()}
    headers = {
        name: {"type": "string", "description": text} for name, text in _PAGE_HEADERS.items()
    }
    page = {
        "contentType": "application/octet-stream",
        "bindings": _KEYED,
        "headers": {"type": "object", "properties": headers},
        "payload": {"type": "string", "format": "binary", "description": "A scan or a container"},
    }
    channels = {
        _PAGES: {"page": page},
        _EVENTS: {kind: _cloudevent(kind, schemas[model]) for kind, model in EVENT_TYPES.items()},
        _DEAD_LETTERS: {
            "letter": {"contentType": "application/json", "payload": schemas[DeadLetter]}
        },
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "pss", "version": version(DISTRIBUTION)},
        "channels": {topic: {"address": topic, "messages": own} for topic, own in channels.items()},
        "operations": {
            topic: {
                "action": "receive" if topic == _PAGES else "send",
                "channel": {"$ref": f"#/channels/{topic}"},
            }
            for topic in channels
        },
        "components": {"schemas": _draft_7(definitions["$defs"])},
    }


if __name__ == "__main__":
    print(json.dumps(document(), indent=1))
