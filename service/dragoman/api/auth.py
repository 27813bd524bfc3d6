"""Who is calling. Each protocol finds the key in its own way, and asks here."""

import hashlib
import hmac

from starlette.requests import Request

from dragoman.errors import DragomanError
from dragoman.pipeline.rate_limit import Caller
from dragoman.settings import ServerSettings


class Keys:
    """With no keys set, everybody is one caller."""

    def __init__(self, settings: ServerSettings) -> None:
        limits = settings.requests_per_minute, settings.characters_per_minute
        self._callers = {_digest(key): Caller(*limits) for key in settings.read_keys()}
        self._anybody = Caller(*limits)
        self.are_required = bool(self._callers)

    def caller(self, key: object, advice: str) -> Caller:
        if not (caller := self.find(key)):
            raise DragomanError("unauthorized", f"The key is {'wrong' if key else 'missing'}. {advice}")
        return caller

    def find(self, key: object) -> Caller | None:
        """Digests are compared, and all of them, so the time tells nothing of a key's letters, length or place."""
        if not self.are_required:
            return self._anybody
        given = _digest(key if isinstance(key, str) else "")
        found = [caller for digest, caller in self._callers.items() if hmac.compare_digest(given, digest)]
        return found[0] if found else None


def key_in_header(request: Request, *schemes: str) -> str | None:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    # Starlette reads a header as Latin-1, and a key is its UTF-8.
    return key.encode("latin-1").decode(errors="replace").strip() if scheme.lower() in schemes else None


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()
