"""Dragoman's one exception type, its error codes, and the HTTP status of each."""

from typing import Literal, cast

# fmt: off
HttpErrorCode = Literal[
    "malformed_request", "unauthorized", "not_found", "method_not_allowed", "request_too_slow", "body_too_large",
    "too_many_texts", "text_too_long", "too_many_terms", "attention_too_large", "document_too_large",
    "document_too_deep", "unsupported_format", "damaged_document", "encrypted_document", "missing_field",
    "unknown_field", "invalid_field", "unknown_model", "unsupported_pair", "rate_limited", "engine_fault",
    "internal_error", "starting", "overloaded", "out_of_memory", "draining", "unhealthy", "timeout",
]
# The rest come from the clients and the commands. Only the other services' protocols, which show no code, use the last.
ErrorCode = HttpErrorCode | Literal[
    "bad_checkpoint", "bad_file", "cannot_listen", "closed", "connection_failed", "invalid_setting", "missing_package",
    "training_failed", "unexpected_reply", "not_stored",
]
# fmt: on
STATUSES: dict[ErrorCode, int] = {
    "malformed_request": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "request_too_slow": 408,
    "body_too_large": 413,
    "too_many_texts": 413,
    "text_too_long": 413,
    "too_many_terms": 413,
    "attention_too_large": 413,
    "document_too_large": 413,
    "document_too_deep": 413,
    "unsupported_format": 415,
    "damaged_document": 422,
    "encrypted_document": 422,
    "missing_field": 422,
    "unknown_field": 422,
    "invalid_field": 422,
    "unknown_model": 422,
    "unsupported_pair": 422,
    "rate_limited": 429,
    "engine_fault": 500,
    "internal_error": 500,
    "starting": 503,
    "overloaded": 503,
    "out_of_memory": 503,
    "draining": 503,
    "unhealthy": 503,
    "timeout": 504,
}


class DragomanError(Exception):
    """A failure with a stable `code`, and a `message` that says what is wrong and what to do next.

    `field` names the request's field at fault. `status` is the HTTP status, or None for a failure outside a request.
    `retry_after` is the number of seconds to wait, if waiting may help. A newer server may send codes that this release
    does not know, and the clients pass them on.
    """

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        field: str | None = None,
        *,
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, field)
        self.code: str = code
        self.message = _escape_surrogates(message)
        self.field = field and _escape_surrogates(field)
        self.status = status or STATUSES.get(code)
        self.retry_after = 1 if retry_after is None and self.status == 503 else retry_after

    def __str__(self) -> str:
        return self.message

    def reworded(self, message: str, field: str | None = None) -> "DragomanError":
        """Return a new error with the same code, for a caller that can say more about where it happened."""
        return DragomanError(cast(ErrorCode, self.code), message, field)

    def to_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message} | ({"field": self.field} if self.field else {})}


def queue_full() -> DragomanError:
    return DragomanError("overloaded", "The server's queue is full. Try again shortly.")


def draining() -> DragomanError:
    return DragomanError("draining", "The server is shutting down. Send the request again.")


def quoted(text: str) -> str:
    """Quote a caller's text for use in a message: shortened, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def _escape_surrogates(text: str) -> str:
    """Spell out any lone surrogate, which could be neither sent nor printed."""
    return text.encode(errors="backslashreplace").decode()
