"""Holds git in the middle of a fetch or of a checkout, so that a kill is sure to hit there."""

import shlex

FETCH, UPDATE = "a fetch", "the update of a checkout"
HOLD = """
    mv "$folder/$1" "$folder/sprung" 2>/dev/null || exit 0
    while [ -e "$folder/sprung" ]; do sleep 0.05; done
"""


class Traps:
    """Both are ordinary git settings of the user's: a hook that makes packs, and a filter."""

    def __init__(self, product):
        (folder := product.folder / "traps").mkdir()
        self._folder, self._hold = folder, shlex.quote(str(folder / "hold"))
        self._script("hold", f"folder={shlex.quote(str(folder))}\n{HOLD}")
        self._script(
            "pack", f'"$@" | {{ dd bs=1 count=20 status=none; {self._hold} "{FETCH}"; cat; }}'
        )
        (folder / "config").write_text(f"[uploadpack]\npackObjectsHook = {folder / 'pack'}\n")
        product.env["GIT_CONFIG_GLOBAL"] = str(folder / "config")

    def watch(self, checkout):
        """A Run's `.txt` file is written after its other one, so the update is then half done."""
        checkout.write({".git/info/attributes": "*.txt filter=trap\n"})
        checkout.git("config", "filter.trap.smudge", f'{self._hold} "{UPDATE}"; cat')

    def arm(self, name):
        (self._folder / name).touch()

    def disarm(self, name):
        for file in (name, "sprung"):
            (self._folder / file).unlink(missing_ok=True)

    def has_sprung(self):
        return (self._folder / "sprung").exists()

    def _script(self, name, text):
        (self._folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self._folder / name).chmod(0o755)
