"""Options that several commands share. Every option is also a PSS_* environment variable."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pss_inference.pdf import DEFAULT_NAME
from pss_inference.reading.settings import LANGUAGES
from pss_inference.runtime import devices
from streams.kafka.names import DEFAULT_PREFIX, Names

if TYPE_CHECKING:
    from pss_inference.encoding.encoder import Encoder
    from streams.kafka.connection import Connection
    from streams.service.http import ListenAddress


def option(name: str, help: str | None = None, **settings: Any) -> Any:
    envvar = f"PSS_{name.upper().replace('-', '_').partition('/')[0]}"
    return typer.Option(f"--{name}", envvar=envvar, help=help, **settings)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter that is a dataclass of options becomes those options."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    flat = {name: parameter for name, parameter in own.items() if name not in groups}
    for group in groups.values():
        flat |= inspect.signature(group).parameters

    @wraps(command)
    def run(**values: Any) -> None:
        built = {n: g(**{f.name: values[f.name] for f in fields(g)}) for n, g in groups.items()}
        command(**{name: built[name] if name in groups else values[name] for name in own})

    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in flat.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in flat.items()}
    return run


def as_arguments(group: Any) -> list[str]:
    """The command line that gives this group, less what is at its default."""
    arguments = []
    for field in fields(group):
        name, value = field.name.replace("_", "-"), getattr(group, field.name)
        if value == field.default:
            continue
        if isinstance(value, bool):
            arguments.append(f"--{name}" if value else f"--no-{name}")
        else:
            arguments.append(f"--{name}={value}")
    return arguments


Device = Annotated[devices.Device, option("device", "auto takes a GPU if one can be used.")]
Languages = Annotated[str, option("languages", "Tesseract's names, such as eng or deu+fra.")]
Json = Annotated[bool, option("json", "Print JSON.")]
Data = Annotated[Path | None, option("data", "For its own records. Default: ~/.local/state/pss.")]
HoldDoubtful = Annotated[bool, option("hold-doubtful", "Keep doubtful documents for a clerk.")]
Name = Annotated[
    str,
    option("name", "With {stream}, {page}, {scanned}, {date}, {title}, {type} and / for folders."),
]
Filed = Annotated[Path | None, option("filed", "Take types from this archive's folders.")]


def data_folder(data: Path | None) -> Path:
    from platformdirs import user_state_path

    return data or user_state_path("pss")


@dataclass(frozen=True)
class DeviceOptions:
    """The options of every command that encodes pages."""

    device: Device = "auto"
    processes: Annotated[
        int | None, option("processes", "Reading processes. Default: one per core.", min=1)
    ] = None
    batch_size: Annotated[
        int | None, option("batch-size", "Default: 16 on a GPU, or else 1.", min=1, max=256)
    ] = None
    languages: Languages = LANGUAGES

    def encoder(self, **changes: Any) -> "Encoder":
        from pss_inference.encoding.encoder import Encoder, Encoding

        return Encoder(Encoding(**asdict(self) | changes))


@dataclass(frozen=True)
class OcrOptions(DeviceOptions):
    """The options of commands that may use a PDF's own text."""

    text_layer: Annotated[
        bool, option("text-layer/--no-text-layer", "Use a PDF's own text where it is sound.")
    ] = True


@dataclass(frozen=True)
class ModelOptions(DeviceOptions):
    """The options of commands that take any model."""

    model: Annotated[
        Path | None, option("model", "A folder from `pss train`. Default: the shipped model.")
    ] = None


@dataclass(frozen=True)
class SegmentationOptions(OcrOptions, ModelOptions):
    """All that decides where a stream is cut."""


@dataclass(frozen=True)
class OutputOptions:
    """The options that say what goes into a PDF."""

    searchable: Annotated[bool, option("searchable", "Add a text layer, by OCR.")] = False
    drop_blank: Annotated[bool, option("drop-blank", "Leave blank pages out.")] = False
    languages: Languages = LANGUAGES


@dataclass(frozen=True)
class FilingOptions:
    """The options that say how a delivered document gets its name and its type."""

    name: Name = DEFAULT_NAME
    filed: Filed = None


def _kafka(name: str, help: str | None = None, **settings: Any) -> Any:
    return option(name, help, rich_help_panel="Kafka", **settings)


@dataclass(frozen=True)
class KafkaOptions:
    """The options that say how to reach the broker and the topics."""

    broker: Annotated[
        str | None, _kafka("broker", "Default: 127.0.0.1:9092.", metavar="HOST:PORT")
    ] = None
    prefix: Annotated[str, _kafka("prefix", "Names the topics and the consumer group.")] = (
        DEFAULT_PREFIX
    )
    tls: Annotated[bool, _kafka("tls", "Encrypt, trusting the system's authorities.")] = False
    tls_ca: Annotated[Path | None, _kafka("tls-ca", "Encrypt, trusting this PEM file.")] = None
    tls_cert: Annotated[
        Path | None, _kafka("tls-cert", "A PEM file with our own certificate and key.")
    ] = None
    sasl: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None, _kafka("sasl")] = (
        None
    )
    username: Annotated[str | None, _kafka("username")] = None
    password: Annotated[str | None, _kafka("password", "Safer in the environment.")] = None
    sasl_unencrypted: Annotated[bool, _kafka("sasl-unencrypted", "Allow SASL without TLS.")] = False

    @property
    def connection(self) -> "Connection":
        from streams.kafka.connection import Connection

        settings = asdict(replace(self, broker=self.broker or "127.0.0.1:9092"))
        return Connection(names=Names(settings.pop("prefix")), **settings)


@dataclass(frozen=True)
class MetricsOptions:
    """The options that say where a service serves its metrics."""

    metrics_host: Annotated[str, option("metrics-host")] = "127.0.0.1"
    metrics_port: Annotated[
        int | None, option("metrics-port", "Default: the usual, or a free one.", min=0, max=65535)
    ] = None

    @property
    def address(self) -> "ListenAddress":
        from streams.service.http import ListenAddress

        return ListenAddress(self.metrics_host, self.metrics_port)
