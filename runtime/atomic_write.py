"""Writes files atomically, so that a reader sees the whole file or none of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import IO, Any


@contextmanager
def whole_file(path: Path, mode: str = "w", **options: Any) -> Iterator[IO[Any]]:
    """Opens a temporary file that replaces `path` when the block ends without an error.

    Only the file's owner can read it. If the process is killed, the hidden temporary file stays
    beside `path`.
    """
    descriptor, draft = mkstemp(dir=path.parent, prefix=f".{path.name:.100}.")
    try:
        with open(descriptor, mode, **options) as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
