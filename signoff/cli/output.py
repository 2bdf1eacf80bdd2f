"""Prints results and reads secrets. Text from people and agents never becomes an escape code."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from typing import Annotated

import typer

from domain.refusals import Invalid
from schemas.display import visible

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PIPED_KIB_MAX = 64


def say(text: str = "", *, end: str = "\n", colour: str | None = None, bold: bool = False) -> None:
    """Prints part of a command's result, on standard output."""
    typer.secho(visible(text) + end, nl=False, fg=colour, bold=bold or None)


def progress(text: str) -> None:
    """Prints a note on standard error, where it does not mix with the result."""
    print(visible(text), file=sys.stderr, flush=True)


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    """Counts the seconds of a long call: in place on a terminal, else in a line now and then."""
    began, done, in_place = time.monotonic(), Event(), sys.stderr.isatty()

    def count() -> None:
        while not done.wait(1 if in_place else 30):
            seconds = f"  {time.monotonic() - began:.0f} s"
            print(seconds, end="\r" if in_place else "\n", file=sys.stderr, flush=True)

    progress(f"{doing}…")
    (counter := Thread(target=count, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        counter.join()
        print("\x1b[K" * in_place, end="", file=sys.stderr, flush=True)


def show(as_json: bool, value: object, text: str) -> None:
    """Prints a command's result: `value` with --json, and otherwise `text`."""
    if as_json:
        print(json.dumps(value), flush=True)
    else:
        say(text)


def show_list(
    as_json: bool, items: Sequence[object], rows: Iterable[Sequence[object]], empty: str
) -> None:
    """Prints `items` as a page of JSON, or else `rows` as a table, or `empty` if there is none."""
    cells = [[" ".join(visible(str(cell)).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    show(as_json, {"items": items, "next": None}, "\n".join(lines) or empty)


def listed(facts: Mapping[str, object], within: str = "") -> str:
    """Formats each fact that is set as `name: value`. A nested one becomes `outer.inner: value`."""
    lines = (
        listed(value, f"{within}{name}.")
        if isinstance(value, Mapping)
        else f"{within}{name}: {value if isinstance(value, str) else json.dumps(value)}"
        for name, value in facts.items()
        if value not in (None, "", [])
    )
    return "\n".join(filter(None, lines))


def read_secret(name: str) -> str:
    """Reads a secret from a prompt or a pipe. An argument would show in `ps` and the history."""
    given = typer.prompt(name, hide_input=True) if sys.stdin.isatty() else piped(name)
    if not (secret := str(given).removeprefix("\ufeff").strip()):
        raise Invalid("secret_missing", f"Give {name} on standard input.")
    return secret


def piped(name: str, *, one_line: bool = False) -> str:
    """Reads text from standard input. `name` says what it is, for the message of a refusal."""
    read = sys.stdin.buffer.readline if one_line else sys.stdin.buffer.read
    if len(given := read(PIPED_KIB_MAX * 1024 + 1)) > PIPED_KIB_MAX * 1024:
        raise Invalid("too_large", f"Standard input is over {PIPED_KIB_MAX} KiB. Give only {name}.")
    try:
        return given.decode()
    except UnicodeDecodeError:
        raise Invalid("invalid", f"Give {name} as UTF-8 text.") from None


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()
