"""The names of one installation's topics and consumer group."""

import re
from dataclasses import dataclass
from typing import Literal

from pss_inference.errors import PssError

DEFAULT_PREFIX = "pss"

TopicKind = Literal["pages", "events", "dead-letter", "table"]


@dataclass(frozen=True)
class Names:
    """The names that follow from `--prefix`, which keeps installations on one cluster apart."""

    prefix: str = DEFAULT_PREFIX

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", self.prefix):
            raise PssError(
                "a prefix must have 1 to 100 letters, digits, dots, hyphens or underscores,"
                " and begin with a letter or a digit"
            )

    def topic(self, kind: TopicKind) -> str:
        return f"{self.prefix}.{kind}"

    @property
    def group(self) -> str:
        """The workers' consumer group."""
        return self.prefix

    def folder(self, name: str) -> str:
        """The name of a service's own folder, which two installations must not share."""
        return name if self.prefix == DEFAULT_PREFIX else f"{name}-{self.prefix}"
