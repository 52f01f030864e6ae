"""Processes that decode and read pages. One that hangs or crashes costs only its own page."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection
from queue import LifoQueue
from typing import Any, TypeVar

from pss_inference.errors import PssError, UnreadableError

T = TypeVar("T")
TIME_LIMIT = 120.0  # Seconds for one page.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ahead(items: Iterator[T], count: int) -> Iterator[T]:
    """The same items, each drawn `count` turns early. That bounds the work submitted lazily."""
    drawn = deque(islice(items, count))
    while drawn:
        yield drawn.popleft()
        drawn.extend(islice(items, 1))


def single_threaded() -> None:
    """Set up a process that has one core to itself."""
    import cv2

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.


def _serve(pipe: Connection) -> None:
    single_threaded()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libtiff prints what we report as a reason.
    data = None
    with suppress(EOFError, ConnectionError):  # The parent is gone.
        while True:
            task, new_data, arguments = pipe.recv()
            data = data if new_data is None else new_data
            try:
                pipe.send((task(data, *arguments), None))
            except Exception as error:
                pipe.send((None, error))


class _Process:
    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()
        self._data: object = None

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def call(self, task: Callable[..., T], data: object, arguments: Any, limit: float) -> T:
        # A file of many pages crosses the pipe once, not once for each.
        self._pipe.send((task, None if data is self._data else data, arguments))
        self._data = data
        if not self._pipe.poll(min(limit, 86400)):
            raise TimeoutError
        result: T
        result, error = self._pipe.recv()
        if error:
            raise error
        return result


class Pool:
    def __init__(self, size: int, time_limit: float = TIME_LIMIT) -> None:
        self._time_limit = time_limit
        self._closed = False
        self._processes = [_Process() for _ in range(size)]
        self._idle: LifoQueue[_Process] = LifoQueue()
        for process in self._processes:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(size)

    def submit(
        self, task: Callable[..., T], data: object, *arguments: object, time_scale: int = 1
    ) -> Future[T]:
        """Run `task(data, *arguments)`. A hang or a repeated crash gives an UnreadableError."""
        return self._threads.submit(self._run, task, data, arguments, self._time_limit * time_scale)

    def _run(self, task: Callable[..., T], data: object, arguments: Any, limit: float) -> T:
        process = self._idle.get()
        try:
            # A process can be killed for reasons that are not its page's, so it gets more tries.
            for _ in range(3):
                try:
                    return process.call(task, data, arguments, limit)
                except TimeoutError:
                    self._replace(process)
                    raise UnreadableError(f"reading took over {limit:g} s") from None
                except (EOFError, ConnectionError):
                    self._replace(process)
            raise UnreadableError("it crashes the decoder")
        finally:
            self._idle.put(process)

    def _replace(self, process: _Process) -> None:
        process.kill()
        if self._closed:
            raise PssError("stopped while reading a page")
        process.start()

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        self._threads.shutdown()
