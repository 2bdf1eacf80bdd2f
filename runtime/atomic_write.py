"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import IO, Any


@contextmanager
def whole_file(path: Path, mode: str = "w", **options: Any) -> Iterator[IO[Any]]:
    """Only its owner can read it. If we are killed, a hidden draft stays beside it."""
    descriptor, draft = mkstemp(dir=path.parent, prefix=f".{path.name:.100}.")
    try:
        with open(descriptor, mode, **options) as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
