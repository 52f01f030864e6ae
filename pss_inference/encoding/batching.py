"""Pages of any streams, gathered into batches under a short deadline."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

A = TypeVar("A")
B = TypeVar("B")
DEADLINE = 0.01  # Seconds that a page waits for others to join its batch.


class Batcher(Generic[A, B]):
    """A queue whose threads work on its items in batches. It takes items before it is started."""

    def __init__(self, deadline: float = DEADLINE) -> None:
        self._deadline = deadline
        self._queue: SimpleQueue[tuple[A, Future[B]] | None] = SimpleQueue()
        self._gathering = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._closed = False

    def submit(self, item: A, result: Future[B]) -> None:
        self._queue.put((item, result))

    def start(self, work: Callable[[Sequence[A]], Sequence[B]], size: int, threads: int) -> None:
        for _ in range(threads):
            thread = threading.Thread(target=self._run, args=(work, size), daemon=True)
            thread.start()
            self._threads.append(thread)

    def close(self) -> None:
        self._closed = True
        self._queue.put(None)
        for thread in self._threads:
            thread.join()

    def _gather(self, size: int) -> list[tuple[A, Future[B]]]:
        with self._gathering, suppress(Empty):
            taken = [self._queue.get()]
            until = time.monotonic() + self._deadline
            while len(taken) < size:
                taken.append(self._queue.get(timeout=max(until - time.monotonic(), 0)))
        return [one for one in taken if one and one[1].set_running_or_notify_cancel()]

    def _run(self, work: Callable[[Sequence[A]], Sequence[B]], size: int) -> None:
        while not self._closed:
            if not (batch := self._gather(size)):
                continue
            try:
                results = work([item for item, _ in batch])
            except Exception as error:
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    future.set_result(result)
        self._queue.put(None)  # Wakes the next thread.
