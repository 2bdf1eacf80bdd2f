"""The JSON Schemas of all that this release stores. `make schemas` writes them."""

from collections.abc import Mapping
from pathlib import Path

import orjson

from schemas.compatibility import breaks

FOLDER = Path(__file__).with_name("events")


def shipped(folder: Path = FOLDER) -> dict[str, str]:
    """Returns the text of each schema by its name, such as `run.launched.v1`."""
    return {
        path.relative_to(folder).as_posix().removesuffix(".json"): path.read_text()
        for path in sorted(folder.rglob("*.json"))
    }


def unreadable(theirs: Mapping[str, str]) -> list[str]:
    """Returns the names of another release's schemas that allow data which this one cannot read.

    A field that was added with a default counts too. It needs no new version, but this release's
    models forbid unknown fields.
    """
    ours = shipped()
    return [
        name
        for name, text in sorted(theirs.items())
        if name not in ours
        or (text != ours[name] and breaks(orjson.loads(text), orjson.loads(ours[name])))
    ]
