"""Processes that decode and read pages. One that hangs or crashes costs only its own page."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from queue import LifoQueue
from typing import Any, NamedTuple, TypeVar

from pss_inference.errors import PssError, UnreadableError

T = TypeVar("T")
Task = Callable[..., T] | str  # A function, or its name as `module:function`.
_Outcome = tuple[Any, Exception | None]  # A call's result, or what it raised.
TIME_LIMIT = 60.0  # Seconds for one page.
MEMORY_LIMIT = 3 * 2**30  # For one process. An A0 page in colour at 300 dpi fits.

# Processes are forked from one that has loaded the readers, so they start at once and share pages.
_CONTEXT = multiprocessing.get_context("forkserver")


def usable_cores() -> int:
    """It follows the processor affinity and a container's CPU limit."""
    import joblib

    return int(joblib.cpu_count())


def ahead(items: Iterator[T], count: int) -> Iterator[T]:
    """The same items, each drawn `count` turns early. That bounds the work submitted lazily."""
    drawn = deque(islice(items, count))
    while drawn:
        yield drawn.popleft()
        drawn.extend(islice(items, 1))


def single_threaded() -> None:
    """Set up a process that has one core to itself."""
    import cv2
    import numpy as np
    import threadpoolctl

    # Once glibc has freed a block this large, it reuses the memory of page-sized arrays. Getting
    # fresh memory from the kernel for each would take a tenth of a page's time.
    np.empty(31 * 2**20, np.uint8)
    cv2.setNumThreads(1)
    threadpoolctl.threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.


class _Question(NamedTuple):
    """What a process sends in place of a result when its task needs something of the parent."""

    arguments: tuple[Any, ...]


_to_parent: Connection  # Set in each of a pool's processes.


def ask_parent(*arguments: object) -> Any:
    """From within a task, call the pool's `answer`, which runs in the parent."""
    _to_parent.send(_Question(arguments))
    return _result_of(_to_parent.recv())


def _outcome(function: Callable[..., Any], *arguments: object) -> _Outcome:
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error


def _result_of(outcome: _Outcome) -> Any:
    result, error = outcome
    if error:
        raise error
    return result


def _serve(pipe: Connection) -> None:
    global _to_parent
    _to_parent = pipe
    single_threaded()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libtiff prints what we report as a reason.
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and hard == resource.RLIM_INFINITY:  # macOS refuses the limit.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, hard))
    data = None
    with suppress(EOFError, ConnectionError):  # The parent is gone.
        pipe.send(None)  # It has started.
        while True:
            task, new_data, arguments, limit = pipe.recv()
            signal.alarm(int(limit) + 10)  # Ends a hang that outlives the parent.
            data = data if new_data is None else new_data
            try:
                function = resolve_name(task) if isinstance(task, str) else task
                pipe.send((function(data, *arguments), None))
            except Exception as error:
                pipe.send((None, error))
            signal.alarm(0)


class ProcessEndedError(UnreadableError):
    """A task ran out of time, or crashed its process every time that it was tried."""


class _NotStartedError(EOFError):
    """No fault of any page."""


class _Process:
    def __init__(self, answer: Callable[..., Any]) -> None:
        self._answer = answer
        self._process: BaseProcess | None = None

    def _start(self) -> None:
        self._pipe, far_end = _CONTEXT.Pipe()
        process = _CONTEXT.Process(target=_serve, args=(far_end,), daemon=True)
        process.start()
        far_end.close()
        self._process = process
        self._data: object = None
        with suppress(EOFError, ConnectionError):
            if self._pipe.poll(TIME_LIMIT):
                self._pipe.recv()
                return
        raise _NotStartedError

    def kill(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()

    def call(self, task: Task[T], data: object, arguments: Any, limit: float) -> T:
        if self._process is None:
            self._start()
        # A file of many pages crosses the pipe once, not once for each.
        self._pipe.send((task, None if data is self._data else data, arguments, limit))
        self._data = data
        deadline = time.monotonic() + limit
        while self._pipe.poll(deadline - time.monotonic()):
            if not isinstance(message := self._pipe.recv(), _Question):
                result: T = _result_of(message)
                return result
            self._pipe.send(_outcome(self._answer, *message.arguments))
        raise TimeoutError


class Pool:
    """A set of processes with limits on time and memory, each replaced if it ends."""

    def __init__(
        self,
        size: int,
        time_limit: float = TIME_LIMIT,
        preload: str = "pss_inference.encoding.tasks",
        answer: Callable[..., Any] = lambda: None,
    ) -> None:
        _CONTEXT.set_forkserver_preload([preload, "pss_inference.scans.originals"])
        forkserver.ensure_running()
        self.size, self._time_limit = size, time_limit
        self._closed = False
        self._processes = [_Process(answer) for _ in range(size)]
        self._idle: LifoQueue[_Process] = LifoQueue()
        for process in self._processes:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(size)

    def submit(
        self, task: Task[T], data: object, *arguments: object, time_scale: int = 1
    ) -> Future[T]:
        """Run `task(data, *arguments)`. A hang or a repeated crash gives a ProcessEndedError."""
        if self._closed:
            (never := Future[T]()).cancel()
            return never
        limit = min(self._time_limit * time_scale, 86400)
        return self._threads.submit(self._run, task, data, arguments, limit)

    def _run(self, task: Task[T], data: object, arguments: Any, limit: float) -> T:
        process = self._idle.get()
        try:
            # A process can be killed for reasons that are not its page's, so it gets more tries.
            for _ in range(3):
                try:
                    return process.call(task, data, arguments, limit)
                except TimeoutError:
                    self._end(process)
                    raise ProcessEndedError(f"reading took over {limit:g} s") from None
                except (EOFError, ConnectionError) as error:
                    self._end(process)
                    started = not isinstance(error, _NotStartedError)
            if not started:
                raise PssError(
                    "the reading processes do not start; they import the calling script, so it"
                    ' must be a file that keeps its work under `if __name__ == "__main__":`'
                )
            raise ProcessEndedError("it crashes the process that reads it")
        finally:
            self._idle.put(process)

    def _end(self, process: _Process) -> None:
        process.kill()
        if self._closed:
            raise PssError("stopped while reading a page")

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        self._threads.shutdown()
        for process in self._processes:  # One may have been starting.
            process.kill()
