"""Keeps secrets out of what leaves Signoff."""

from collections.abc import Mapping

from domain.refusals import Refusal
from runtime.host.git.mirror import Mirror
from runtime.host.git.running import git_bytes, shown, try_git
from schemas.mask import spellings

LINE_LENGTH_MIN = 20
"""A shorter line of a secret, such as `port=22`, may well be in a commit by chance."""


def refuse_secrets(mirror: Mirror, commit: str, base: str, secrets: Mapping[str, str]) -> None:
    """Looks at every outgoing commit, tree and file. What the base already holds is no leak."""
    if not secrets:
        return
    listed = git_bytes(
        mirror.path, "rev-list", "--objects", "--no-object-names", commit, f"^{base}"
    )
    outgoing = git_bytes(mirror.path, "cat-file", "--batch", stdin=listed)
    for name, value in secrets.items():
        for spelling in (each.encode() for each in spellings(value, LINE_LENGTH_MIN)):
            if spelling in outgoing and not _files(mirror, base, spelling):
                files = _files(mirror, commit, spelling)
                mend = (
                    "Take it out, by rework or a takeover"
                    if files
                    else "Promote by squash, or take over and rewrite the commits"
                )
                advice = (
                    f"The secret {name} is in {files or 'an earlier commit, a message or a name'}."
                )
                raise Refusal("secret_in_commit", f"{advice} Nothing was sent. {mend}.")


def _files(mirror: Mirror, commit: str, text: bytes) -> str:
    longest = max(text.splitlines(), key=len)
    found = try_git(mirror.path, "grep", "-lzF", "-f", "-", commit, stdin=longest) or ""
    return ", ".join(
        shown(each).removeprefix(f"{commit}:")[:200] for each in found.split("\0")[:-1][:10]
    )
