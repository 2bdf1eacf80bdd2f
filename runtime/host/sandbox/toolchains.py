"""Works out what a program needs to read in order to start, and no more."""

import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

UNDER_HOME = {
    ".pyenv": "PYENV_ROOT",
    ".rbenv": "RBENV_ROOT",
    ".rustup": "RUSTUP_HOME",
    ".asdf": "ASDF_DATA_DIR",
    ".volta": "VOLTA_HOME",
    ".local/share/mise": "MISE_DATA_DIR",
    ".local/share/uv/python": "UV_PYTHON_INSTALL_DIR",
    ".nvm/versions": "",
    ".sdkman/candidates": "",
    ".local/share/uv/tools": "",
    ".local/share/pipx/venvs": "",
    ".local/pipx/venvs": "",
}
"""Version managers, and the variable that lets each find itself from another HOME."""
PREFIX_MARKS = ("pyvenv.cfg", "conda-meta", "lib/node_modules", "pkg/tool", "lib/jvm.cfg")
SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts")
LINKS_MAX, MODULES_MAX = 20, 200


def on_path() -> Iterator[Path]:
    """Yields the version managers, and the folders on PATH with their installations."""
    yield from (path for path in map(Path.home().joinpath, UNDER_HOME) if path.exists())
    for folder in (Path(os.path.normpath(each)) for each in os.get_exec_path()):
        if folder.is_absolute() and folder.is_dir():
            yield folder
            if prefix := _prefix(folder):
                yield prefix
                yield from _program(folder / "python")


def variables() -> dict[str, str]:
    homes = {name: Path.home() / folder for folder, name in UNDER_HOME.items() if name}
    return {name: str(path) for name, path in homes.items() if path.exists()}


def of_command(command: Sequence[str]) -> Iterator[Path]:
    """Yields a command's program with its installation, and the scripts among its arguments."""
    if program := shutil.which(command[0]):
        yield from _program(Path(program).absolute())
    for argument in command[1:]:
        if argument.startswith("/") and os.path.isfile(argument):
            yield from _program(Path(argument))
            yield from _modules_beside(Path(argument))


def _modules_beside(script: Path) -> Iterator[Path]:
    """Yields what a script may import, but not its whole folder, which could hold anything."""
    if script.suffix in SCRIPTS and script.parent not in (Path.home(), Path("/tmp")):
        yield from islice(script.parent.glob(f"*{script.suffix}"), MODULES_MAX)
        yield from (each.parent for each in script.parent.glob("*/__init__.py"))
        yield from (script.parent / name for name in ("package.json", "node_modules"))


def _program(path: Path, depth: int = 0) -> Iterator[Path]:
    if depth > LINKS_MAX or not path.is_file():
        return
    packages = [folder for folder in path.parents if folder.name == "node_modules"]
    yield packages[-1] if packages else _prefix(path.parent) or path
    if path.is_symlink():
        yield from _program(Path(os.path.normpath(path.parent / path.readlink())), depth + 1)
        return
    with path.open("rb") as file:
        first = file.readline(300)
    if first.startswith(b"#!/"):
        yield from _program(Path(os.fsdecode(first[2:].split()[0])), depth + 1)


def _prefix(folder: Path) -> Path | None:
    """Returns the installation that a `bin` folder belongs to, such as a virtual environment."""
    prefix = folder.parent
    if folder.name not in ("bin", "sbin") or prefix.name == ".local":
        return None
    is_marked = any((prefix / mark).exists() for mark in PREFIX_MARKS)
    return prefix if is_marked or any(prefix.glob("lib/python3*/os.py")) else None
