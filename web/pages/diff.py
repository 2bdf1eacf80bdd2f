"""A patch as rows of a table, with its code highlighted."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from io import StringIO

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Token, is_token_subtype
from pygments.util import ClassNotFound
from unidiff.patch import PatchSet

from domain.action import FileEdit
from schemas.display import visible

CLASSES = {
    Token.Keyword: "syn-keyword",
    Token.String: "syn-string",
    Token.Name.Function: "syn-call",
    Token.Name.Class: "syn-call",
    Token.Comment: "syn-comment",
}
KINDS = {"+": "add", "-": "del", " ": "same"}
HIGHLIGHT_LENGTH_MAX = 400
COMPARED_LINES_MAX = 3000


@dataclass(frozen=True)
class Row:
    kind: str
    code: Markup
    old: int | None = None
    new: int | None = None


@lru_cache(maxsize=200)
def patch_rows(patch: str, path: str) -> list[Row]:
    """Only a line feed ends a line, and the header is ours, whatever the file's name holds."""
    sections = (part.partition("\n@@ ") for part in patch.split("\ndiff --git "))
    text = "".join(
        f"--- a\n+++ b\n@@ {hunks.removesuffix(chr(10))}\n" for _, found, hunks in sections if found
    )
    return list(_rows(PatchSet(StringIO(text, newline="\n")), _lexer(path.rpartition("/")[2])))


def edit_rows(edit: FileEdit) -> list[Row]:
    """The whole of a change that an agent asks to make."""
    ends_alike = not edit.old or edit.old.endswith("\n") == edit.new.endswith("\n")
    texts = (text.removesuffix("\n") if ends_alike else text for text in (edit.old or "", edit.new))
    old, new = (text.split("\n") if text else [] for text in texts)
    if len(old) + len(new) <= COMPARED_LINES_MAX:
        lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    else:  # Comparing can take quadratic time, so show all that goes and all that comes.
        lines = [
            f"@@ -1,{len(old)} +1,{len(new)} @@",
            *("-" + x for x in old),
            *("+" + x for x in new),
        ]
    return patch_rows.__wrapped__(
        "\n" + "\n".join(lines) + "\n", edit.path if len(lines) < COMPARED_LINES_MAX else ""
    )


def _rows(files: PatchSet, lexer: Lexer | None) -> Iterator[Row]:
    for hunk in (hunk for file in files for hunk in file):
        spans = (
            f"-{hunk.source_start},{hunk.source_length} +{hunk.target_start},{hunk.target_length}"
        )
        yield Row("hunk", escape(visible(f"@@ {spans} @@ {hunk.section_header}")))
        for line in hunk:
            code = _highlight(visible(line.value.removesuffix("\n")), lexer)
            if kind := KINDS.get(line.line_type):
                yield Row(kind, code, line.source_line_no, line.target_line_no)
            else:
                yield Row("hunk", escape("No newline at the end of the file"))


def _highlight(code: str, lexer: Lexer | None) -> Markup:
    if not lexer or len(code) > HIGHLIGHT_LENGTH_MAX:
        return escape(code)
    spans = []
    for token, text in lexer.get_tokens(code + "\n"):
        name = next((name for kind, name in CLASSES.items() if is_token_subtype(token, kind)), None)
        text = text.replace("\n", "")
        spans.append(Markup('<span class="{}">{}</span>').format(name, text) if name else text)
    return Markup().join(spans)


@lru_cache(maxsize=200)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return None
