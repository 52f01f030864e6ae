"""The options of `pss deliver`, and the target and the folder that follow from them."""

import hashlib
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import httpx

from pss_inference.errors import PssError
from pss_inference.pdf.builder import PdfOptions
from pss_inference.pdf.naming import NameTemplate
from streams.delivery.folder import FolderTarget
from streams.delivery.paperless import Paperless
from streams.delivery.target import Target
from streams.delivery.webhook import Webhook
from streams.kafka.names import Names

if TYPE_CHECKING:
    from pss_inference.retrieval.archive import Archive


@dataclass(frozen=True)
class DeliverySettings:
    """The options of `pss deliver`."""

    to: str
    data: Path
    pdf: PdfOptions
    hold_doubtful: bool = False
    wait_for_type: float = 0
    paperless_token: str | None = None
    webhook_secret: str | None = None
    paperless_keep_owner: bool = False
    name: NameTemplate = field(default_factory=NameTemplate)
    filed: Path | None = None

    @property
    def is_url(self) -> bool:
        return "://" in self.to

    def folder(self, names: Names) -> Path:
        """For this target's records. A URL's query may hold a key that changes, and is left out."""

        def named_for(where: object) -> Path:
            name = hashlib.sha256(ascii(str(where)).encode()).hexdigest()[:12]
            return self.data / names.folder(f"deliver-{name}")

        if not self.is_url:
            return named_for(Path(self.to).resolve())
        folder, earlier = named_for(self.to.partition("?")[0]), named_for(self.to)
        if earlier.exists() and not folder.exists():  # Release 0.1.0 named it for the whole URL.
            earlier.rename(folder)
        return earlier if earlier.exists() else folder

    def archive(self) -> AbstractContextManager["Archive | None"]:
        """It runs on the processor, which leaves a GPU to the workers."""
        if not self.filed:
            return nullcontext()
        from pss_inference.encoding.encoder import Encoding
        from pss_inference.retrieval.archive import Archive

        encoding = Encoding(device="cpu", languages=self.pdf.languages)
        return Archive(self.filed, encoding, cache=self.data)

    def target(self) -> Target:
        if not self.is_url:
            return FolderTarget(Path(self.to))
        with suppress(httpx.InvalidURL):
            if httpx.URL(self.to).scheme in ("http", "https") and httpx.URL(self.to).host:
                if self.paperless_token and not self.webhook_secret:
                    return Paperless(
                        self.to, self.paperless_token.strip(), self.paperless_keep_owner
                    )
                if self.webhook_secret and not self.paperless_token:
                    return Webhook(self.to, self.webhook_secret)
                raise PssError("a URL needs either PSS_PAPERLESS_TOKEN or PSS_WEBHOOK_SECRET")
        raise PssError("--to must be a folder, or an http or https URL")
