"""Dragoman: a translation server that you can look inside. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dragoman.client.http import AsyncClient, Client
    from dragoman.errors import DragomanError
    from dragoman.schemas import Attention, Delta, Progress, TranslatedFile, Translation, TranslationReply
    from dragoman.translator import Translator

__version__ = "0.1.0"
__all__ = [
    "AsyncClient", "Attention", "Client", "Delta", "DragomanError", "Progress", "TranslatedFile", "Translation",
    "TranslationReply", "Translator",
]  # fmt: skip

# Each name is imported on first use, so that the clients work without PyTorch, and the engine without a web library.
_MODULES = {"AsyncClient": "client", "Client": "client", "DragomanError": "errors", "Translator": "translator"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'dragoman' has no attribute {name!r}")
    return getattr(import_module(f"dragoman.{_MODULES.get(name, 'schemas')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
