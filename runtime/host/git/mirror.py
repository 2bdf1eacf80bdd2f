"""Signoff's own copy of a project. Worktrees borrow its objects, so it never prunes any."""

from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from domain.project import Setup
from domain.refusals import Invalid
from domain.run.outcomes import Base, Snapshot
from runtime.host.git.origin import SIGNOFF, Origin
from runtime.host.git.running import GitFailed, git, git_bytes, shown, try_git
from schemas.setup_file import SETUP_FILE, read_setup

SETTINGS = {
    "gc.auto": "0",
    "gc.pruneExpire": "never",
    "maintenance.auto": "false",
    "core.fsync": "committed",
}


@dataclass(frozen=True)
class Mirror:
    path: Path

    def create(self) -> None:
        if not (self.path / "refs").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            git(self.path, "init", "--bare", "--template=")
            for name, value in SETTINGS.items():
                git(self.path, "config", name, value)

    def fetch(self, origin: Origin) -> list[str]:
        """Gives the branches. Safe to repeat after being cut off; callers take turns."""
        self.create()
        options = ("--prune", "--no-tags", "--no-write-fetch-head", "--update-shallow")
        try:
            git(
                self.path,
                "fetch",
                *options,
                "--",
                origin.location,
                "+refs/heads/*:refs/heads/*",
                as_user=True,
            )
        except GitFailed as failure:
            advice = (
                "The repository cannot be fetched. Check its address and your access to it. "
                "A partial clone must be added by its URL, and SHA-256 is not supported."
            )
            raise Invalid("fetch_failed", f"{advice}\ngit said: {failure.advice}") from None
        branches = git(
            self.path, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads"
        ).split()
        if not branches:
            raise Invalid("no_commits", "The repository has no commits yet. Make a first one.")
        return branches

    def tip(self, branch: str) -> Base:
        if not (
            commit := try_git(self.path, "show-ref", "--verify", "--hash", f"refs/heads/{branch}")
        ):
            raise Invalid(
                "branch_not_found", f"The repository has no branch {branch!r}. Pick another."
            )
        return self.base(commit)

    def base(self, name: str) -> Base:
        commit, tree = git(self.path, "rev-parse", name, f"{name}^{{tree}}").split()
        return Base(commit=commit, tree=tree)

    def setup(self, commit: str) -> Setup:
        if not git(self.path, "ls-tree", commit, "--", SETUP_FILE):
            return Setup()
        return read_setup(self.read(commit, SETUP_FILE))

    def take_snapshot(self, run: str, commit: str, pack: IO[bytes]) -> Snapshot:
        """The pack comes from the sandbox, so every object and link in it is verified."""
        git(self.path, "unpack-objects", "--strict", "-q", stdin=pack)
        self.keep_snapshot(run, commit)
        names = (f"{commit}^{{tree}}", f"{commit}^", f"{commit}^^{{tree}}")
        tree, head, committed = git(self.path, "rev-parse", *names).split()
        return Snapshot(tree=tree, commit=commit, head=head, clean=tree == committed)

    def keep_snapshot(self, run: str, commit: str) -> None:
        self.keep(f"refs/signoff/{run}/snapshots/{commit}", commit)

    def read(self, commit: str, path: str) -> bytes:
        return git_bytes(self.path, "cat-file", "blob", f"{commit}:{path}")

    def names(self, commit: str) -> list[str]:
        """What lies at the top of a commit's tree."""
        return git(self.path, "ls-tree", "--name-only", "-z", commit).split("\0")

    def keep(self, ref: str, commit: str) -> None:
        git(self.path, "update-ref", ref, commit)

    def find(self, ref: str) -> str | None:
        return try_git(self.path, "rev-parse", "--verify", "--quiet", ref)

    def contains(self, tip: str, commit: str) -> bool:
        return try_git(self.path, "merge-base", "--is-ancestor", commit, tip) is not None

    def refs(self, under: str, within: str | None = None) -> list[str]:
        merged = [f"--merged={within}"] if within else []
        return git(self.path, "for-each-ref", "--format=%(objectname)", *merged, under).split()

    def naming(self, words: str, tree: str, old: str, new: str) -> list[str]:
        """The commits since `old` that have that tree, and those words in their message."""
        found = git(self.path, "log", "--format=%T %H", "-F", f"--grep={words}", f"{old}..{new}")
        return [line.split()[1] for line in found.splitlines() if line.startswith(tree)]

    def log(self, old: str, new: str) -> str:
        listed = try_git(self.path, "log", "-200", "--format=%H %an: %s", f"{old}..{new}")
        return shown(listed or "")[:190_000]

    def message(self, commit: str) -> str:
        return git(self.path, "log", "-1", "--format=%B", commit)

    def authors(self, old: str, new: str) -> list[str]:
        return shown(git(self.path, "log", "--format=%an <%ae>", f"{old}..{new}")).splitlines()

    def arrival(self, tip: str, commit: str) -> str:
        """The first commit of a branch's own line that holds `commit`."""
        line = git(
            self.path, "rev-list", "--first-parent", "--reverse", tip, f"^{commit}^@"
        ).split()
        return line[bisect_left(line, True, key=lambda each: self.contains(each, commit))]

    def commit(
        self, tree: str, parents: list[str], message: str, author: tuple[str, str] = SIGNOFF
    ) -> str:
        identity = ("-c", f"user.name={author[0]}", "-c", f"user.email={author[1]}")
        lineage = (word for parent in parents for word in ("-p", parent))
        return git(self.path, *identity, "commit-tree", *lineage, "-m", message, tree)

    def merge(self, ours: str, target: str) -> tuple[str, list[str]]:
        """Gives the merged tree, and git's words for each conflict in it."""
        attributes = self.path / "merge-attributes"  # A bare repository reads none from a tree.
        has_any = ".gitattributes" in self.names(target)
        attributes.write_bytes(self.read(target, ".gitattributes") if has_any else b"")
        command = ("-c", f"core.attributesFile={attributes}", "merge-tree", "--write-tree")
        try:
            merged = git(self.path, *command, "--name-only", "-z", ours, target)
            return merged.partition("\0")[0], []
        except GitFailed as failure:
            if not failure.output:
                raise
            tree, *fields = map(shown, failure.output.split(b"\0"))
            said = (
                each
                for each in fields
                if each.endswith("\n") and each.startswith(("CONFLICT", "warning"))
            )
            return tree, [each.strip() for each in said] or ["The trees conflict."]
