"""The threads on a Run's diff. Its stream has the Run's id."""

from datetime import datetime
from typing import Literal, assert_never

from domain.values import Actor, Event, Stream, Value


class Anchor(Value):
    """A line as it was when a thread began. It never changes; where it is now is derived."""

    tree: str
    side: Literal["old", "new"]
    path: str
    line: int
    text: str


class Comment(Value):
    text: str
    by: Actor
    at: datetime


class ThreadOpened(Event):
    kind = "review.thread_opened"
    thread: str
    anchor: Anchor
    comment: Comment


class ThreadReplied(Event):
    kind = "review.thread_replied"
    thread: str
    comment: Comment


class ThreadResolved(Event):
    kind = "review.thread_resolved"
    thread: str
    by: Actor


class ThreadReopened(Event):
    kind = "review.thread_reopened"
    thread: str


ReviewEvent = ThreadOpened | ThreadReplied | ThreadResolved | ThreadReopened


class Thread(Value):
    anchor: Anchor
    comments: tuple[Comment, ...]
    resolved_by: Actor | None = None


class Review(Value):
    threads: dict[str, Thread] = {}

    @property
    def open_threads(self) -> list[Thread]:
        return [each for each in self.threads.values() if not each.resolved_by]


def brief(review: Review, tree: str) -> str:
    """The open threads, for an agent that is to work on `tree`."""
    return "\n\n".join(_told(each, tree) for each in review.open_threads)


def _told(thread: Thread, tree: str) -> str:
    at = thread.anchor
    when = " as it was then" if at.tree != tree else ""
    place = f"{at.path}, line {at.line}{' before the change' if at.side == 'old' else when}:"
    return "\n".join([place, f"> {at.text}", *(f"{c.by.name}: {c.text}" for c in thread.comments)])


def evolve(review: Review, event: ReviewEvent) -> Review:
    match event:
        case ThreadOpened():
            thread = Thread(anchor=event.anchor, comments=(event.comment,))
        case ThreadReplied():
            thread = review.threads[event.thread]
            thread = thread.but(comments=(*thread.comments, event.comment))
        case ThreadResolved():
            thread = review.threads[event.thread].but(resolved_by=event.by)
        case ThreadReopened():
            thread = review.threads[event.thread].but(resolved_by=None)
        case _:
            assert_never(event)
    return review.but(threads=review.threads | {event.thread: thread})


REVIEW = Stream("review", Review, evolve, Review())
