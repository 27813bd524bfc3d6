"""The paths that other services' clients send: with stray slashes, or at the root of LibreTranslate's own port."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman.api.compat import deepl, libretranslate

PREFIXES = (*libretranslate.DIALECT.prefixes, *deepl.DIALECT.prefixes)


@dataclass(frozen=True)
class ForeignPaths:
    app: ASGIApp
    second_port: int | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            steps = [f"/{step}" for step in scope["path"].split("/") if step]
            if self.second_port is not None and (scope.get("server") or (None, None))[1] == self.second_port:
                steps.insert(0, libretranslate.PREFIX)
            if steps and steps[0] in PREFIXES:
                scope["path"] = "".join(steps)  # in place, since the handler of faults lies further out
        await self.app(scope, receive, send)
