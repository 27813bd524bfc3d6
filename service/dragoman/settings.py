"""Settings, from arguments or flags first and then from `DRAGOMAN_*` variables."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from dragoman.errors import DragomanError
from dragoman.files import read_text
from dragoman.text.languages import canonical_language

Precision = Literal["auto", "int8", "fp32", "bf16", "fp16"]
GpuBackend = Literal["triton-graphs", "triton", "pytorch"]
LogFormat = Literal["plain", "json"]
LogLevel = Literal["debug", "info", "warning", "error"]


def _as_list(value: Any) -> Any:
    """A variable's list is comma-separated, and one name or folder may stand for a list of it."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    items = [value] if isinstance(value, Path) else value
    return (
        [str(item) if isinstance(item, Path) else item for item in items] if isinstance(items, list | tuple) else items
    )


Names = Annotated[list[str], NoDecode, BeforeValidator(_as_list)]
Count = Annotated[int, Field(gt=0)]


class Settings(BaseSettings):
    """What the models and the engine need, in a server or in process."""

    model_config = SettingsConfigDict(env_prefix="DRAGOMAN_", env_ignore_empty=True, frozen=True)

    model: Names = []
    pair: Names = []
    glossary: Names = []
    checkpoints: Path | None = None
    device: str = "auto"
    precision: Precision = "auto"
    gpu_backend: GpuBackend = "triton-graphs"
    threads: Count | None = None
    memory: ByteSize | None = None
    cache_size: int = Field(10_000, ge=0)
    timeout: float = Field(600, gt=0, allow_inf_nan=False)
    max_characters: Count = 1_000_000
    max_texts: Count = 10_000
    max_glossary_terms: Count = 10_000
    max_depth: int = Field(256, gt=0, le=400)  # more would come near Python's limit of recursion
    max_markup: Count = 1_000_000
    max_unpacked: ByteSize = Field(default=ByteSize(100_000_000), gt=0)
    max_attention_numbers: Count = 4_000_000
    max_queued_requests: Count = 1024
    max_queued_tokens: Count = 1_000_000

    @classmethod
    def read(cls, **given: Any) -> Self:
        """A value of None counts as not given."""
        given = {name: value for name, value in given.items() if value is not None}
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            if not first["loc"]:
                raise DragomanError("invalid_setting", problem) from None
            name = str(first["loc"][0])
            if name not in cls.model_fields:
                message = f"There is no setting {name!r}. The settings are: {', '.join(cls.model_fields)}."
                raise DragomanError("invalid_setting", message, name) from None
            origin = f"--{name.replace('_', '-')}" if name in given else f"DRAGOMAN_{name.upper()}"
            raise DragomanError("invalid_setting", f"{origin}: {problem}.", name) from None

    @field_validator("device")
    @classmethod
    def _check_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", device):
            raise ValueError(f"{device!r} is not one of auto, cpu, cuda and cuda:N")
        return device

    @field_validator("pair")
    @classmethod
    def _check_pairs(cls, pairs: list[str]) -> list[str]:
        for pair in pairs:
            if pair.count(":") != 1 or not all(map(canonical_language, pair.split(":"))):
                raise ValueError(f"{pair!r} is not two language codes, such as de:en")
        return pairs

    @field_validator("glossary")
    @classmethod
    def _check_glossaries(cls, glossaries: list[str]) -> list[str]:
        for each in glossaries:
            if not re.fullmatch(r"[^=]+=.+", each):
                raise ValueError(f"{each!r} is not a pair and a file, such as en:de=terms.tsv")
        cls._check_pairs([each.partition("=")[0] for each in glossaries])
        return glossaries


class ServerSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_key: Names = Field(default=[], repr=False)
    api_key_file: Path | None = None
    requests_per_minute: Count | None = None
    characters_per_minute: Count | None = None
    cors_origin: Names = []
    libretranslate_port: int | None = Field(None, ge=0, le=65535)
    drain_timeout: float = Field(30, ge=0, allow_inf_nan=False)
    client_timeout: float = Field(30, gt=0, allow_inf_nan=False)
    log_format: LogFormat = "plain"
    log_level: LogLevel = "info"
    max_body: ByteSize = Field(default=ByteSize(20_000_000), gt=0)

    def read_keys(self) -> list[str]:
        """Those given, and those in the file, one on each line but for comments."""
        lines = [] if self.api_key_file is None else read_text(self.api_key_file).splitlines()
        keys = [line for line in lines if not line.lstrip().startswith("#")]
        if self.api_key_file and not any(map(str.strip, keys)):
            raise DragomanError("invalid_setting", f"{self.api_key_file} has no key. Put one on each line.")
        return [key.strip() for key in (*self.api_key, *keys) if key.strip()]

    @field_validator("cors_origin")
    @classmethod
    def _check_origins(cls, origins: list[str]) -> list[str]:
        for origin in origins:
            if not re.fullmatch(r"\*|[A-Za-z][\w+.-]*://[^\s/*]+/?", origin):
                raise ValueError(f"{origin!r} is neither * nor an origin such as https://app.example")
        return [origin.lower().removesuffix("/") for origin in origins]

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_kubernetes_link(cls, port: object) -> object:
        """Kubernetes sets DRAGOMAN_PORT=tcp://... in every pod that can see a service named dragoman."""
        return cls.model_fields["port"].default if isinstance(port, str) and port.startswith("tcp://") else port

    @model_validator(mode="after")
    def _refuse_empty_key(self) -> Self:
        """An empty key is a secret that failed to arrive, and must not leave the server open."""
        if not all(key.strip() for key in self.api_key) or (not self.api_key and "DRAGOMAN_API_KEY" in os.environ):
            raise ValueError("--api-key or DRAGOMAN_API_KEY is empty. Give a key, or unset it to serve without one.")
        if not (self.api_key_file or self.api_key) and "DRAGOMAN_API_KEY_FILE" in os.environ:
            raise ValueError("DRAGOMAN_API_KEY_FILE is empty. Name a file, or unset it to serve without a key.")
        return self
