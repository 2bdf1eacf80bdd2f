"""Lists a Run's own commits, which enter the target's history if it is promoted by `merge`."""

from functools import lru_cache
from pathlib import Path

from domain.values import shorten
from runtime.host.git.command import git, printable
from schemas.host.commits import Commit, ListCommits, OwnCommits

LISTED_MAX, LENGTH_MAX = 200, 300


@lru_cache(maxsize=64)
def own_commits(store: Path, query: ListCommits) -> OwnCommits:
    span = f"{query.base}..{query.head}"
    written = ("-z", "--name-only", "--no-renames", "--diff-filter=d")
    log = printable(git(store, "log", "-z", "--format=%H%n%an%n%s", span)).split("\0")[:-1]
    in_commits = git(store, "log", "--format=", "--diff-merges=combined", *written, span)
    in_diff = git(store, "diff-tree", "-r", *written, query.base, query.tree)
    unseen = sorted(set(in_commits.split("\0")) - {"", *in_diff.split("\0")})
    return OwnCommits(
        commits=tuple(
            Commit(id=id, author=shorten(author, LENGTH_MAX), subject=shorten(subject, LENGTH_MAX))
            for id, author, subject in (each.split("\n", 2) for each in log[:LISTED_MAX])
        ),
        total=len(log),
        unseen_files=tuple(shorten(printable(each), LENGTH_MAX) for each in unseen[:LISTED_MAX]),
        unseen_total=len(unseen),
    )
