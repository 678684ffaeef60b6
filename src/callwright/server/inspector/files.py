"""The page's files. They hold no data, so they need no credential."""

from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows reads a registry that often has them wrong.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    "/" if file.name == "index.html" else f"/inspector/{file.name}": file
    for file in _FOLDER.iterdir()
    if file.suffix in _TYPES
}
OPEN_PATHS = frozenset(_FILES)

# With Trusted Types required and no policy allowed, no string can become markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


async def static_file(request: web.Request) -> web.FileResponse:
    file = _FILES[request.path]
    kind = {"Content-Type": f"{_TYPES[file.suffix]}; charset=utf-8"}
    return web.FileResponse(file, headers=_HEADERS | kind)
