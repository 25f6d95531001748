"""The page's own files."""

from pathlib import PurePath
from typing import Any

from fastapi import Response
from fastapi.staticfiles import StaticFiles

MEDIA_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}


class PageFiles(StaticFiles):
    """`mimetypes` asks Windows' registry, which may call a script `text/plain`. Browsers then refuse to run it."""

    def __init__(self) -> None:
        super().__init__(packages=[("firth.server", "page")], html=True)

    def file_response(self, full_path: Any, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(full_path, *arguments, **keywords)
        media_type = MEDIA_TYPES.get(PurePath(full_path).suffix)
        if media_type is not None:
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        return response
