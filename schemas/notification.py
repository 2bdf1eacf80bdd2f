"""What leaves the installation in a notification, as text and as a webhook's body."""

import re
from datetime import datetime

import orjson

from domain.request.kinds import kind_of
from domain.values import Value

LISTED_MAX, TITLE_MAX = 10, 80
HEADINGS = {
    "answered": "Your question was answered",
    "promotable": "Ready to promote",
    "run_failed": "Run failed",
    "launch_failed": "Scheduled launch failed",
}
MARKUP = re.compile(r"[<>@\[\]`]|&(?=#?\w+;)|(?<=:)//")
EMPHASIS = re.compile(r"[\\*_~]")
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


class Item(Value):
    kind: str
    """A request's own kind, or else the notice's."""
    project: str
    key: str
    title: str
    url: str
    person: str | None = None
    """The person whom the item is for. If `None`, it is for all who can answer."""
    reassigned: bool = False

    @property
    def heading(self) -> str:
        heading = HEADINGS.get(self.kind) or kind_of(self.kind).notification
        heading = heading or f"Answer needed ({self.kind})"
        return f"{self.key}: {heading}{', reassigned' if self.reassigned else ''}"

    def text(self, *, as_markdown: bool) -> str:
        words = inert(f"{self.project}: {self.title}")
        words = EMPHASIS.sub(r"\\\g<0>", words) if as_markdown else words
        person = EMPHASIS.sub(r"\\\g<0>", self.person or "") if as_markdown else self.person
        return f"{self.heading} in {words} (for {person or 'anybody'})\n{self.url}"


class Message(Value):
    """One notification on a channel. A message with no items is a test."""

    id: str
    at: datetime
    items: tuple[Item, ...] = ()
    more: int = 0
    url: str

    @property
    def subject(self) -> str:
        if self.items[1:]:
            return f"Signoff: {len(self.items) + self.more} notifications"
        return f"Signoff: {self.items[0].heading if self.items else 'test'}"

    def text(self, *, as_markdown: bool) -> str:
        parts = [item.text(as_markdown=as_markdown) for item in self.items]
        parts += [f"And {self.more} more\n{self.url}"] if self.more else []
        return "\n\n".join(parts) or f"This channel works.\n{self.url}"

    @property
    def payload(self) -> bytes:
        type = "signoff.notification" if self.items else "signoff.test"
        data = self.model_dump(include={"items", "more", "url"})
        return orjson.dumps({"type": type, "timestamp": self.at, "data": data})


def inert(text: str) -> str:
    """Replaces the characters that make a mention, a link or a tag with their full-width forms.

    Escaping cannot do this. Apprise hands plain text to Slack, Discord and Mattermost as it is, and
    each reads its own markup in it.
    """
    return MARKUP.sub(lambda match: match[0].translate(FULL_WIDTH), text)
