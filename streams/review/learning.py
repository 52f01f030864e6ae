"""The Learn button: `pss train` runs on the reviewed stacks, and a better model is put to work."""

import asyncio
import json
import logging
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from aiohttp import web
from aiokafka.errors import KafkaError
from pydantic import BaseModel

from pss_inference.errors import PssError
from pss_inference.models.manifest import SHIPPED, read_manifest
from pss_inference.models.registry import FEWEST_DOCUMENTS
from pss_inference.storage.files import file_digest
from streams.review.backend import ReviewBackend
from streams.review.learnt_models import LearntModels, Trial
from streams.review.like_searches import LikeSearches
from streams.review.store import Stream
from streams.service.lifecycle import in_thread

log = logging.getLogger(__name__)

_ENOUGH_PAGES = 1000  # For one run. Older stacks wait for the next, which bounds its memory.


@dataclass(frozen=True)
class LearningSettings:
    """What learning needs of the command line."""

    models: LearntModels
    start_training: Callable[..., "subprocess.Popen[bytes]"]  # `pss train`, given its arguments.
    used_by: str | None  # The command to give a model to, or None if `pss up` takes it by itself.


class Learning:
    """One run at a time. The models change in one step at its end, so it can stop at any point."""

    def __init__(self, backend: ReviewBackend, settings: LearningSettings) -> None:
        self._backend, self._settings, self._models = backend, settings, settings.models
        self._work = self._models.folder / "work"
        self._asked = asyncio.Event()  # It stays set until the run has ended.
        self._outcome: dict[str, Any] = {}

    def view(self) -> dict[str, Any]:
        streams, used_by = self._unlearnt(), self._settings.used_by
        models = [
            {"number": one.number, "made": one.made, "folder": str(one.folder), **asdict(one.trial)}
            for one in self._models.latest()[:2]
        ]
        return self._outcome | {
            "running": self._asked.is_set(),
            "stacks": len(streams),
            "documents": sum(stream.documents for stream in streams),
            "fewest": FEWEST_DOCUMENTS,
            "models": models,
            "used_by": used_by,
        }

    def start(self) -> None:
        if not self._asked.is_set():
            _check_enough(sum(stream.documents for stream in self._unlearnt()))
            self._outcome = {}
            self._asked.set()

    def take_back(self, number: int) -> None:
        """`number` is that of the model which the clerk saw in use."""
        if self._asked.is_set():
            raise PssError("pss is still learning")
        if [model.number for model in self._models.latest()[:1]] != [number]:
            raise PssError("that model is no longer in use")
        self._models.take_back()
        self._outcome = {}

    async def run(self) -> None:
        while True:
            shutil.rmtree(self._work, ignore_errors=True)  # It holds copies of the mail.
            await self._asked.wait()
            try:
                self._outcome = await self._learn()
            except (KafkaError, TimeoutError):
                self._outcome = {"fault": "Kafka does not answer"}
            except (PssError, OSError) as error:
                log.error("nothing was learnt: %s", error)
                self._outcome = {"fault": str(error)}
            self._asked.clear()

    def _unlearnt(self) -> list[Stream]:
        """The latest first. A stream waits while its like cuts are still being sought."""
        store = self._backend.store
        reviewed = store.reviewed()
        busy = {search.stream_id for search in LikeSearches(store).unfinished()}
        ready = self._models.unlearnt({stream.id for stream in reviewed} - busy)
        streams: list[Stream] = []
        pages = 0
        for stream in reviewed:
            if stream.id in ready:
                streams.append(stream)
                pages += stream.last_page
            if pages >= _ENOUGH_PAGES and sum(s.documents for s in streams) >= FEWEST_DOCUMENTS:
                break
        return streams

    async def _learn(self) -> dict[str, Any]:
        streams, base = self._unlearnt(), self._models.in_use() or SHIPPED
        documents, trained = self._work / "documents", self._work / "model"
        digests: set[str] = set()
        for stream in streams:
            async for path in self._backend.export(documents / stream.id, [stream]):
                digest = await in_thread(file_digest, path)
                if digest in digests or not self._models.unlearnt([digest]):  # A file sent again.
                    path.unlink()
                else:
                    digests.add(digest)
            if self._backend.store.stream(stream.id) != stream:
                raise PssError(f"{stream.name} was changed just then. Try again")
        _check_enough(len(digests))
        trial = await self._train(documents, f"--model={base}", f"--out={trained}")
        if read_manifest(trained).id == read_manifest(base).id:
            return {"no_better": asdict(trial)}
        self._models.add(trained, trial, digests | {stream.id for stream in streams})
        log.info("the model that was learnt is in %s", self._models.in_use())
        return {}

    async def _train(self, *arguments: object) -> Trial:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self._settings.start_training("--json", *arguments, **pipes)
        try:
            outputs = await in_thread(process.communicate)
        finally:
            process.terminate()
        report, messages = (output.decode(errors="replace").strip() for output in outputs)
        if process.returncode:
            cause = messages.rpartition("\n")[2].removeprefix("pss: ")
            raise PssError(cause or "the training was stopped")
        return Trial(**json.loads(report))


def _check_enough(documents: int) -> None:
    if documents < FEWEST_DOCUMENTS:
        raise PssError(
            f"it takes {FEWEST_DOCUMENTS} reviewed documents that are new to pss and still at hand,"
            f" and it has {documents}. Review another stack first"
        )


class _TakeBack(BaseModel):
    number: int


def learning_routes(learning: Learning) -> web.RouteTableDef:
    routes = web.RouteTableDef()

    @routes.get("/api/learning")
    async def view(_: web.Request) -> web.Response:
        return web.json_response(learning.view())

    @routes.post("/api/learning")
    async def learn(_: web.Request) -> web.Response:
        learning.start()
        return web.json_response(learning.view(), status=202)

    @routes.post("/api/learning/take-back")
    async def take_back(request: web.Request) -> web.Response:
        learning.take_back(_TakeBack.model_validate_json(await request.read()).number)
        return web.json_response(learning.view())

    return routes
