"""Translates the ids of git objects that a backup rewrote to leave secrets out.

The ledger cannot change, so it goes on naming the old objects. The host puts the new ids into each
order and query that it takes, and reports a rewritten tree under the id that the ledger knows.
Such a tree holds a stand-in that counts as a secret, so it never lands.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeVar

import orjson

from domain.run.jobs.outcomes import Snapshot
from domain.values import Value
from runtime.host.git.storage.store import Store

FILE = "rewritten.json"
OBJECT_ID = re.compile(r"\b[0-9a-f]{40}\b")
V = TypeVar("V", bound=Value)


@cache
def new_ids(root: Path) -> Mapping[str, str]:
    """Maps old object ids to new ones, oldest first.

    The result is cached, because only a restore writes the file, while no host runs.
    """
    return orjson.loads(file.read_bytes()) if (file := root / FILE).exists() else {}


def translated(root: Path, store: Store, message: V) -> V:
    """Returns an order or a query with its old object ids replaced by new ones.

    An old id stays if the Run has that object again, as it does once the target holds it.
    """
    if not (ids := new_ids(root)):
        return message
    text = message.model_dump_json()
    named = ids.keys() & OBJECT_ID.findall(text)
    if not (gone := {old: ids[old] for old in named if not store.find(f"{old}^{{object}}")}):
        return message
    return message.model_validate_json(with_ids(text, gone))


def with_ids(text: str, ids: Mapping[str, str]) -> str:
    return OBJECT_ID.sub(lambda found: ids.get(found[0], found[0]), text)


def with_ledger_id(root: Path, snapshot: Snapshot) -> Snapshot:
    """Returns a snapshot whose tree has the id that the ledger knows it by."""
    olds = (old for old, new in new_ids(root).items() if new == snapshot.tree)
    return snapshot.but(tree=next(olds, snapshot.tree))
