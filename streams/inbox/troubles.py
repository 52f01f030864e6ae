"""Faults that hold up one file, such as a file that cannot be moved, and no others."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiokafka.errors import KafkaError

log = logging.getLogger(__name__)

_PAUSE, _FORGOTTEN = 2, 10  # Seconds until a file is tried again, and until its trouble is over.


class Troubles:
    """The files that the watcher has lately failed on, each with the cause."""

    def __init__(self) -> None:
        self._latest: dict[Path, tuple[float, str]] = {}

    @property
    def causes(self) -> dict[Path, str]:
        now = time.monotonic()
        self._latest = {
            name: one for name, one in self._latest.items() if now - one[0] < _FORGOTTEN
        }
        return {name: cause for name, (_, cause) in self._latest.items()}

    def must_wait(self, name: Path) -> bool:
        return name in self._latest and time.monotonic() - self._latest[name][0] < _PAUSE

    @contextmanager
    def of(self, name: Path) -> Iterator[None]:
        """For work on that file. Only a fault of Kafka's leaves the block, since it stops all."""
        try:
            yield
        except (TimeoutError, KafkaError):
            raise
        except Exception as error:
            cause = getattr(error, "strerror", None) or repr(error)
            if self.causes.get(name) != cause:
                log.error("%s is held up: %s", name, error, exc_info=not isinstance(error, OSError))
            self._latest[name] = time.monotonic(), cause
