"""A Run's diff, and the threads on it."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from domain.review import Anchor, Side
from schemas.api.base import Body, NonBlank, Read, View, storable
from schemas.host.diff import ChangedFile

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
FilePath = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(storable)]
LineNumber = Annotated[int, Field(ge=1, lt=2**31)]
Count = Annotated[int, Field(ge=0, lt=2**31)]


class Selection(BaseModel):
    """Selects which files of a diff are shown."""

    since_review: bool = Field(False, description="Only what changed since your last decision")
    filter: str = Field("", max_length=200, description="Only paths that hold this, in any case")
    offset: Count = 0


class DiffSelection(Selection):
    path: FilePath | None = Field(None, description="One file alone, unfolded")
    lines: LineNumber | None = Field(None, description="With `path`: at most this many lines")
    start: Count = Field(0, description="With `path`: the last piece's `rest.start`")


class LineSelection(BaseModel):
    path: FilePath
    tree: Sha | None = Field(None, description="A diff's `old` or `new`. By default, the latest")
    first: LineNumber = 1
    count: int = Field(100, ge=1, le=1000)


class FileView(ChangedFile):
    viewed: bool
    """True if you have marked this version of the file as viewed."""


class DiffView(Read):
    old: str | None = None
    new: str | None = None
    total: int = 0
    added: int | None = 0
    """The lines added in the whole diff. `None` unless all files are on this page and counted."""
    removed: int | None = 0
    files: list[FileView] = []


class NewComment(Body):
    text: NonBlank


class NewThread(NewComment):
    path: FilePath
    """The file's name on that side."""
    line: LineNumber
    side: Side = "new"
    tree: Sha | None = None
    """The `new` of the diff that you read. By default, the latest."""
    base: Sha | None = None
    """The `old` of the diff that you read. By default, the Run's base."""


class Tick(Body):
    path: FilePath
    version: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")] | None
    """The file's `version` in the diff that you read, or `None` to take the tick away."""


class CommentView(View):
    text: str
    by: str
    at: datetime


class ThreadView(Read):
    id: str
    anchor: Anchor
    path: str
    """Where the file is now."""
    line: int | None
    """Where the line is now, on the anchor's side."""
    outdated: bool | None
    """Whether the line has changed. `None` while the host cannot be asked."""
    resolved_by: str | None
    comments: list[CommentView]
