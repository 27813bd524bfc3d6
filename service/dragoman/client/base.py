"""The methods that `Client` and `Translator` share, and the options that they and `AsyncClient` take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack, overload

from dragoman.errors import DragomanError
from dragoman.formats.names import FileFormat
from dragoman.schemas import (
    Attention,
    AttentionKind,
    Delta,
    Language,
    Model,
    Progress,
    TextFormat,
    TranslatedFile,
    Translation,
    TranslationReply,
    Upload,
)

Fields = dict[str, Any]
File = str | PathLike[str] | bytes
OnProgress = Callable[[Progress], object] | None


class Options(TypedDict, total=False):
    source: str
    model: str | None
    beam_size: int


class TranslationOptions(Options, total=False):
    alternatives: int
    split_sentences: bool
    format: TextFormat
    ignore_tags: list[str] | None
    glossary: dict[str, str] | None
    alignment: bool


class FileOptions(Options, total=False):
    format: FileFormat | None
    ignore_tags: list[str] | None
    glossary: dict[str, str] | None


class AttentionOptions(Options, total=False):
    translation: str | None
    kind: AttentionKind | None
    layer: int | None
    head: int | None


def translation_fields(text: str | Iterable[str], target: str, options: TranslationOptions, *, stream: bool) -> Fields:
    is_collection = isinstance(text, Iterable) and not isinstance(text, str | bytes | dict)
    return {"text": list(text) if is_collection else text, "target": target, **options, "stream": stream}


def attention_fields(text: str, target: str, options: AttentionOptions, form: str) -> Fields:
    return {"text": text, "target": target, **options, "format": form}


def upload_of(file: File, filename: str | None) -> Upload:
    if isinstance(file, bytes):
        return Upload(filename or "", file)
    try:
        return Upload(filename or Path(file).name, Path(file).read_bytes())
    except (OSError, TypeError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "give a path, or a file's bytes"
        raise DragomanError("bad_file", f"Cannot read {str(file)[:200]}: {cause}.") from None


def shaped_like(text: str | Iterable[str], reply: TranslationReply) -> Translation | list[Translation]:
    return reply.translations[0] if isinstance(text, str) else reply.translations


class BaseClient(ABC):
    """The options are the fields of the HTTP API. Every failure is a `DragomanError`."""

    @overload
    def translate(self, text: str, target: str, **options: Unpack[TranslationOptions]) -> Translation: ...  # type: ignore[overload-overlap]
    @overload
    def translate(
        self, text: Iterable[str], target: str, **options: Unpack[TranslationOptions]
    ) -> list[Translation]: ...
    def translate(
        self, text: str | Iterable[str], target: str, **options: Unpack[TranslationOptions]
    ) -> Translation | list[Translation]:
        """One translation for a string, or a list of them for several."""
        return shaped_like(text, self._translate(translation_fields(text, target, options, stream=False)))

    def stream(
        self, text: str | Iterable[str], target: str, **options: Unpack[TranslationOptions]
    ) -> Generator[Delta | TranslationReply, None, None]:
        """A `Delta` as each sentence is final, then the whole reply. Closing the generator cancels the rest."""
        return self._stream(translation_fields(text, target, options, stream=True))

    def translate_file(
        self,
        file: File,
        target: str,
        *,
        filename: str | None = None,
        on_progress: OnProgress = None,
        **options: Unpack[FileOptions],
    ) -> TranslatedFile:
        """A document, from its path or its bytes. Bytes need a `filename` or a `format`. Nothing is written to disk."""
        return self._translate_file(upload_of(file, filename), {"target": target, **options}, on_progress)

    def attention(self, text: str, target: str, **options: Unpack[AttentionOptions]) -> Attention:
        """The attention maps behind one sentence's translation."""
        return self._attention(attention_fields(text, target, options, "json"))

    def attention_svg(self, text: str, target: str, **options: Unpack[AttentionOptions]) -> str:
        """One map as a picture: that behind the word alignment, or the mean of the heads asked for."""
        return self._picture(attention_fields(text, target, options, "svg"))

    @abstractmethod
    def languages(self) -> list[Language]: ...

    @abstractmethod
    def models(self) -> list[Model]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _translate(self, fields: Fields) -> TranslationReply: ...

    @abstractmethod
    def _stream(self, fields: Fields) -> Generator[Delta | TranslationReply, None, None]: ...

    @abstractmethod
    def _translate_file(self, upload: Upload, fields: Fields, on_progress: OnProgress) -> TranslatedFile: ...

    @abstractmethod
    def _attention(self, fields: Fields) -> Attention: ...

    @abstractmethod
    def _picture(self, fields: Fields) -> str: ...
