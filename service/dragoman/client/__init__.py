"""Python clients for a Dragoman server. They need neither PyTorch nor the web framework."""

from dragoman.client.http import DEFAULT_RETRY_FOR, DEFAULT_TIMEOUT, DEFAULT_URL, AsyncClient, Client
from dragoman.client.http import FILE_EVENTS as FILE_EVENTS
from dragoman.client.http import TEXT_EVENTS as TEXT_EVENTS

__all__ = ["DEFAULT_RETRY_FOR", "DEFAULT_TIMEOUT", "DEFAULT_URL", "AsyncClient", "Client"]
