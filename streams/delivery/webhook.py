"""An HTTP endpoint as the target, signed as the Standard Webhooks specification says."""

import base64
import json
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook as Signer

from pss_inference.errors import PssError
from streams.delivery.target import OutgoingDocument, Target, request


class Webhook(Target):
    """An endpoint that gets each document as one signed POST."""

    def __init__(self, url: str, secret: str) -> None:
        self._url, self._client = url, httpx.Client(base_url=url)
        try:
            self._signer = Signer(secret if secret.startswith("whsec_") else secret.encode())
        except ValueError:
            raise PssError(
                "a webhook secret that begins with whsec_ must go on in base64"
            ) from None

    def send(self, outgoing: OutgoingDocument) -> str:
        """A retry has the same `webhook-id`, by which the receiver drops it."""
        pdf = base64.b64encode(outgoing.pdf.read_bytes()).decode()
        body = json.dumps(outgoing.details | {"file_name": outgoing.name, "pdf": pdf})
        now, document = datetime.now(UTC), outgoing.document.document
        headers = {
            "content-type": "application/json",
            "webhook-id": document,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(document, now, body),
        }
        request(self._client, "POST", self._url, content=body, headers=headers)
        return ""

    def withdraw(self, document: str, receipt: str) -> None:
        """The receiver learns of it from `replaces`."""
