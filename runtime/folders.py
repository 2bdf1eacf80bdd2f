"""Removes folders that other programs have written in."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path


def remove_folder(path: Path) -> None:
    """Removes a folder, even if parts are read-only or very deeply nested. No link is followed."""
    if path.is_symlink():
        path.unlink()
    with suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, path.absolute()], capture_output=True, check=False)
