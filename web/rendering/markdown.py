"""Renders Markdown as HTML, in time that is proportional to its length."""

import re
from threading import Lock

from cachetools import LRUCache, cached
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

from schemas.display import visible

LENGTH_MAX = 200_000
STEPS_MIN, STEPS_MAX = 500, 30_000
"""A text may take one parser step for each of its characters, within these bounds."""
CACHED_LENGTH_MAX, ENTRY_OVERHEAD = 16_000_000, 500
WORD = re.compile(r"[^\W\d_]+")


class _TooIntricate(Exception):
    pass


def _step(state: StateBlock | StateInline, *_: object) -> bool:
    """Counts one step of the parser.

    This rule matches nothing, and is tried first for each block, table row and inline mark.
    """
    state.env["steps"] -= 1
    if state.env["steps"] < len(state.tokens):
        raise _TooIntricate
    return False


PARSER = MarkdownIt("js-default").disable(["image", "reference"])  # An image can leak data.
PARSER.block.ruler.before("table", "step", _step, {"alt": ["paragraph", "blockquote", "list"]})
PARSER.inline.ruler.before("text", "step", _step)


def to_html(text: str) -> Markup:
    _, html = _rendered(text)
    return html


@cached(LRUCache(CACHED_LENGTH_MAX, getsizeof=lambda weighed: weighed[0]), lock=Lock())
def _rendered(source: str) -> tuple[int, Markup]:
    """Returns the entry's weight in the cache, and the HTML.

    Markdown drops some text, such as a table's extra cells. In that case the source is shown.
    """
    text = visible(source.replace("\r\n", "\n"))
    html = _html(text)
    if html is None or set(WORD.findall(text)) - set(WORD.findall(html)):
        html = Markup("<pre>{}</pre>").format(text)
    return len(source) + len(html) + ENTRY_OVERHEAD, Markup(html)


def _html(text: str) -> str | None:
    if len(text) > LENGTH_MAX:
        return None
    try:
        return str(PARSER.render(text, {"steps": min(STEPS_MIN + len(text), STEPS_MAX)}))
    except _TooIntricate:
        return None
