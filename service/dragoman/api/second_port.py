"""LibreTranslate's routes at the root of a port of their own, for clients that cannot take a path."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman.api.libretranslate import PREFIX


@dataclass(frozen=True)
class SecondPort:
    app: ASGIApp
    port: int | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            is_second = self.port is not None and (scope.get("server") or (None, None))[1] == self.port
            if is_second or scope["path"].startswith(f"{PREFIX}/"):
                # Clients join a URL and a route with one slash too many as often as not.
                steps = filter(None, (PREFIX * is_second + "/" + scope["path"]).split("/"))
                scope["path"] = "/" + "/".join(steps)  # in place, since the handler of faults lies further out
        await self.app(scope, receive, send)
