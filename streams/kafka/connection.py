"""How to reach the broker: its address, TLS and SASL."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaConnectionError, KafkaError

from pss_inference.errors import PssError
from streams.kafka.names import Names
from streams.kafka.records import MAX_BATCH
from streams.kafka.refusals import refusal

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


@dataclass(frozen=True)
class Connection:
    """The settings with which every client reaches the broker."""

    broker: str
    names: Names = field(default_factory=Names)
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    sasl: Mechanism | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    sasl_unencrypted: bool = False

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"[\w.:\[\]-]+:\d{1,5}", address) for address in self.addresses):
            raise PssError("the broker must be given as HOST:PORT")
        login = [bool(part) for part in (self.sasl, self.username, self.password)]
        if any(login) and not all(login):
            raise PssError("SASL needs --sasl, --username and PSS_PASSWORD together")
        if self.sasl and not (self.ssl_context or self.sasl_unencrypted):
            raise PssError("SASL without TLS exposes the login: add --tls, or --sasl-unencrypted")

    @property
    def addresses(self) -> list[str]:
        return self.broker.split(",")

    @cached_property
    def ssl_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.tls_ca or self.tls_cert):
            return None
        file = self.tls_ca
        try:
            context = ssl.create_default_context(cafile=file)
            if file := self.tls_cert:
                context.load_cert_chain(file)
        except OSError as error:
            raise PssError(f"{file}: not usable as a PEM file: {error.strerror}") from None
        return context

    @property
    def options(self) -> dict[str, Any]:
        """For any aiokafka client."""
        protocol = "SSL" if self.ssl_context else "PLAINTEXT"
        return {
            "bootstrap_servers": self.addresses,
            "security_protocol": f"SASL_{protocol}" if self.sasl else protocol,
            "ssl_context": self.ssl_context,
            "sasl_mechanism": self.sasl or "PLAIN",
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }

    def producer(self, **options: Any) -> AIOKafkaProducer:
        return AIOKafkaProducer(
            **self.options, enable_idempotence=True, max_request_size=MAX_BATCH, **options
        )

    def consumer(self, *topics: str, **options: Any) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            *topics, **self.options, isolation_level="read_committed", **options
        )

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Kafka's failures, as one line each."""
        try:
            yield
        except (KafkaConnectionError, TimeoutError):
            hint = "check --tls and --sasl" if self.ssl_context else "`pss broker` starts one"
            raise PssError(f"no Kafka broker answers at {self.broker}; {hint}") from None
        except KafkaError as error:
            cause = refusal(error, self.names.group) or error
            raise PssError(f"Kafka at {self.broker}: {cause}") from error
