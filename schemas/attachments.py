"""Files that people attach to a task."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from schemas.display import visible

FILES_MAX, FILE_MIB_MAX, TOTAL_MIB_MAX = 20, 5, 20
IMAGES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
"""The image types that browsers and models can show, and that cannot hold a script."""


def _plain(name: str) -> str:
    """Validates a file name. Spaces are normalised, since macOS uses narrow ones in names."""
    name = " ".join(name.split())
    if name.strip(".") == "" or "/" in name or visible(name) != name or len(name.encode()) > 200:
        raise ValueError("must be a file's name, without a folder or hidden characters")
    return name


FileName = Annotated[str, Field(max_length=200), AfterValidator(_plain)]


def image_type(body: bytes) -> str | None:
    return next((type for type, start in IMAGES.items() if start.match(body)), None)


def text_of(body: bytes) -> str | None:
    return None if image_type(body) or b"\0" in body else body.decode("utf-8-sig", "replace")
