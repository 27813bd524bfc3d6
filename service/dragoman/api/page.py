"""Serve the page at `/` from the static files of `web/`, which use only the public API."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

FOLDER = Path(__file__).parents[1] / "web"
# Not from `mimetypes`: Windows may call a script text/plain, and browsers then refuse it.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Cache-Control": "no-cache",  # otherwise an upgrade would mix old scripts with new
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
}


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {
        path.relative_to(FOLDER).as_posix(): (path.read_bytes(), MEDIA_TYPES[path.suffix])
        for path in FOLDER.rglob("*")
        if path.suffix in MEDIA_TYPES
    }

    @router.api_route("/", methods=["GET", "HEAD"])
    async def page() -> Response:
        return await file("index.html")

    @router.get("/web/{name:path}")
    async def file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        content, media_type = files[name]
        return Response(content, headers=HEADERS, media_type=media_type)

    return router
