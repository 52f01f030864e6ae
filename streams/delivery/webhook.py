"""An HTTP endpoint as the target, signed as the Standard Webhooks specification says."""

import base64
import json
import math
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

import httpx
from standardwebhooks import Webhook as Signer

from pss_inference.errors import PssError
from streams.delivery.http import request
from streams.delivery.target import (
    DocumentUpdate,
    OutgoingDocument,
    RefusedError,
    Target,
    UnavailableError,
)

_NO_SUCH_METHOD = {403, 404, 405, 501}  # What servers and gateways say to one that has no route.


def _signers(secret: str) -> list[Signer]:
    """The library decodes a secret that it is given as text, and takes bytes as they are.

    Without `whsec_` a receiver may do either. It accepts a message if any signature is right.
    """
    signers = []
    with suppress(Exception):  # Its versions differ in what they raise for text that is no key.
        signers.append(Signer(secret))
    if not secret.startswith("whsec_"):
        signers.append(Signer(secret.encode()))
    if not signers:
        raise PssError("a webhook secret that begins with whsec_ must go on in base64")
    return signers


class Webhook(Target):
    """An endpoint that gets each document as one signed POST, and each update as a PATCH."""

    def __init__(self, url: str, secret: str) -> None:
        self._url, self._client, self._signers = url, httpx.Client(base_url=url), _signers(secret)

    def send(self, outgoing: OutgoingDocument) -> str:
        """A retry has the same `webhook-id`, by which the receiver drops it."""
        pdf = base64.b64encode(outgoing.pdf.read_bytes()).decode()
        fields = outgoing.details | {"file_name": outgoing.name, "pdf": pdf}
        self._request("POST", outgoing.document.document, fields)
        return ""

    def update(self, update: DocumentUpdate) -> str:
        """It is no POST, which a receiver that knows only documents would take for a new one."""
        fields = update.details | {"file_name": update.name}
        try:
            self._request("PATCH", f"{update.document.document}-r{update.revision}", fields)
        except UnavailableError as error:
            if error.status in _NO_SUCH_METHOD and not error.retry_after:
                raise RefusedError(f"the webhook takes no PATCH ({error})") from None
            raise
        return update.receipt

    def withdraw(self, document: str, receipt: str, note: str | None) -> None:
        """The receiver learns of it from `replaces`."""

    def _request(self, method: str, message_id: str, fields: dict[str, Any]) -> None:
        body, now = json.dumps(fields), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(one.sign(message_id, now, body) for one in self._signers),
        }
        try:
            request(self._client, method, self._url, content=body, headers=headers)
        except UnavailableError as error:
            if error.status == HTTPStatus.GONE:  # The receiver wants no more messages.
                error.retry_after = math.inf
            raise
