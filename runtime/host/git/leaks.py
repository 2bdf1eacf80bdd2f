"""Keeps secrets out of what leaves Signoff."""

from collections.abc import Collection, Iterator, Mapping
from tempfile import TemporaryFile

from domain.refusals import Refusal
from runtime.host.git.running import git_bytes, shown, try_git
from runtime.host.git.store import Store
from schemas.mask import spellings

LINE_LENGTH_MIN = 20
"""A shorter line of a secret, such as `port=22`, may well be in a commit by chance."""
CHUNK_BYTES = 2**20


def refuse_secrets(store: Store, commit: str, base: str, secrets: Mapping[str, str]) -> None:
    """Looks at every outgoing commit, tree and file. What the base already holds is no leak."""
    if not secrets:
        return
    names = {
        spelling.encode(): name
        for name, value in secrets.items()
        for spelling in spellings(value, LINE_LENGTH_MIN)
    }
    found = _found(names, _outgoing(store, commit, base))
    for spelling, name in names.items():
        if spelling in found and not _files(store, base, spelling):
            files = _files(store, commit, spelling)
            mend = (
                "Take it out, by rework or a takeover"
                if files
                else "Promote by squash, or take over and rewrite the commits"
            )
            where = files or "an earlier commit, a message or a name"
            advice = f"The secret {name} is in {where}. Nothing was sent. {mend}."
            raise Refusal("secret_in_commit", advice)


def _outgoing(store: Store, commit: str, base: str) -> Iterator[bytes]:
    """The objects' contents, in chunks."""
    listed = git_bytes(store.path, "rev-list", "--objects", "--no-object-names", commit, f"^{base}")
    with TemporaryFile(dir=store.path) as contents:
        git_bytes(store.path, "cat-file", "--batch", stdin=listed, stdout=contents)
        contents.seek(0)
        yield from iter(lambda: contents.read(CHUNK_BYTES), b"")


def _found(wanted: Collection[bytes], chunks: Iterator[bytes]) -> set[bytes]:
    found: set[bytes] = set()
    window, overlap = b"", max(map(len, wanted), default=1)
    for chunk in chunks:
        window = window[-overlap:] + chunk
        found.update(each for each in wanted if each in window)
    return found


def _files(store: Store, commit: str, text: bytes) -> str:
    longest = max(text.splitlines(), key=len)
    found = try_git(store.path, "grep", "-lzF", "-f", "-", commit, stdin=longest) or ""
    return ", ".join(
        shown(each).removeprefix(f"{commit}:")[:200] for each in found.split("\0")[:-1][:10]
    )
