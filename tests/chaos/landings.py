"""Approved Runs are all promoted at once, to a checkout and to a forge, while parts are killed."""

from collections import Counter
from dataclasses import dataclass

from tests.forges.journeys import clone_of, connected

UNCOMMITTED = {"README.md": "edited\n", "untracked": "mine\n"}


@dataclass(frozen=True)
class Landing:
    """What git and the forge hold of one Run."""

    name: str
    merges: int
    has_its_file: bool
    pulls: int | None = None


class Targets:
    def __init__(self, product, forge, traps):
        self._product = product
        self._checkout = product.repository()
        _, self._site, remote = connected(product, forge, test="true")
        self.projects = (product.project(self._checkout, test="true"), remote)
        self._checkout.write(UNCOMMITTED)
        traps.watch(self._checkout)

    def move(self):
        """The user commits, so that Signoff has something to fetch."""
        self._checkout.git("commit", "--allow-empty", "--message", "Meanwhile")

    def merge(self, run):
        """As a person on the forge would."""
        for pull in self._site.pulls():
            if pull["state"] == "open" and run in pull["body"]:
                self._site.merge(pull["number"])

    def landings(self, runs):
        """`runs` holds the name and the project of each, by its id."""
        clone, pulls = clone_of(self._product, self._site), self._site.pulls()
        named = Counter(self._checkout.git("log", "--first-parent", "--format=%B").split())
        files = self._checkout.files() | clone.files()
        found = []
        for id, (name, project) in runs.items():
            own = [pull["state"] for pull in pulls if id in pull["body"]]
            count = len(own) if project == self.projects[1] else None
            found.append(
                Landing(name, named[id] + own.count("merged"), f"{name}.txt" in files, count)
            )
        return found

    def harm(self):
        """What is no longer as the user left it in their checkout."""
        status = self._checkout.git("status", "--porcelain").split()
        texts = {name: (self._checkout.path / name).read_text() for name in UNCOMMITTED}
        is_whole = (texts, status) == (UNCOMMITTED, ["M", "README.md", "??", "untracked"])
        locks = [each.name for each in (self._checkout.path / ".git").rglob("*.lock")]
        return [] if is_whole and not locks else [(texts, status, locks)]
