"""The one error type, and the one table from its code to an HTTP status."""

STATUSES = {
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
    """A failure with a stable `code`, and a `message` that names the cause and the way out.

    `field` is the request's field at fault. `status` is the HTTP status, or None for a failure outside a request,
    and `retry_after` is the seconds to wait where waiting may help.
    """

    def __init__(
        self,
        code: str,
        message: str,
        field: str | None = None,
        *,
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, field)
        self.code = code
        self.message = _printable(message)
        self.field = field and _printable(field)
        self.status = status or STATUSES.get(code)
        self.retry_after = 1 if retry_after is None and self.status == 503 else retry_after

    def __str__(self) -> str:
        return self.message

    def to_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message} | ({"field": self.field} if self.field else {})}


def queue_full() -> DragomanError:
    return DragomanError("overloaded", "The queue is full. Try again shortly.")


def draining() -> DragomanError:
    return DragomanError("draining", "The server is shutting down. Send the request again.")


def quoted(text: str) -> str:
    """A caller's words for use in a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def _printable(text: str) -> str:
    """A lone surrogate cannot be sent or printed, so it is spelled out."""
    return text.encode(errors="backslashreplace").decode()
