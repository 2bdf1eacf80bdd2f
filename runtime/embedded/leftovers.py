"""Ends what a killed host has left running.

A sandbox dies with the host, unless it was just starting: bubblewrap has then not yet asked the
kernel for that, and hangs or goes on. Nothing at all ties a process with no sandbox to the host.
"""

from contextlib import suppress
from pathlib import Path

import psutil


def end_leftovers(temp: Path) -> None:
    """Kills every process whose temporary folder lies in `temp`, as each of the host's does."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(_temp_folder(process)).parent == temp:
                process.kill()


def _temp_folder(process: psutil.Process) -> str:
    command = process.cmdline()
    if command and Path(command[0]).name == "bwrap" and "--bind" in command[:-1]:
        return command[command.index("--bind") + 1]
    return process.environ().get("TMPDIR", "")
