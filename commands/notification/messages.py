"""Turns notices into messages.

A notice is routed to channels, waits for each channel's batching window, and then goes into one
message there.
"""

from commands.connection import mask_of
from commands.ledger.transaction import Transaction
from commands.notification.audience import News, news_of
from commands.notification.channels import current, record
from domain import notification as n
from domain.account import ACCOUNT
from domain.project import PROJECT
from domain.values import Problem, shorten
from schemas.display import visible
from schemas.mask import without_credentials
from schemas.notification import LISTED_MAX, TITLE_MAX, Item, Message


def route(tx: Transaction, notices: list[n.Notice]) -> None:
    """Routes new notices to channels.

    This is safe to repeat, as each event moves the position on.
    """
    for notice in notices:
        if notice.position > current(tx).routed:
            _route(tx, notice, news_of(tx, notice))


def begin(tx: Transaction, name: str) -> str | None:
    """Returns the id of a channel's due message, if any.

    The id is recorded, so a retry reuses it.
    """
    channel = current(tx).channels.get(name)
    if not (channel and (due := channel.due(tx.now)) and due <= tx.now):
        return None
    if under_way := channel.test or (channel.sending and channel.sending.id):
        return under_way
    record(tx, n.MessageBegun(name=name, id=tx.cause.id))
    return tx.cause.id


def compose(tx: Transaction, name: str, id: str, url: str) -> Message | None:
    """Builds a message for one attempt, without what is now settled or hidden from its readers."""
    channel = current(tx).named(name)
    if id == channel.test:
        return Message(id=id, at=tx.now, url=f"{url}/notifications")
    if not (channel.sending and id == channel.sending.id):
        return None
    due_news: dict[tuple[str, str], News] = {}
    for routed in channel.sending.notices:
        if not (news := news_of(tx, notice := routed.notice)):
            continue
        if channel.reaches(news.accounts, notice):
            due_news[notice.kind, notice.subject] = news
        if news.to_all and not routed.to_all:
            _route(tx, notice, news, routed.channels)  # The addressee has lost their role since.
    if not due_news:
        record(tx, n.MessageLapsed(name=name))
        return None
    items = tuple(_item(tx, news, url) for news in list(due_news.values())[:LISTED_MAX])
    at = channel.sending.notices[0].notice.at
    return Message(id=id, at=at, items=items, more=len(due_news) - len(items), url=f"{url}/inbox")


def report(tx: Transaction, name: str, id: str, problem: Problem | None) -> None:
    """Records the result of an attempt to send. A result for a removed channel is ignored."""
    channel = current(tx).channels.get(name)
    if channel and id == channel.test:
        record(tx, n.ChannelTested(name=name, at=tx.now, problem=problem))
    elif channel and channel.sending and id == channel.sending.id:
        attempts = channel.sending.attempts + 1
        retry_at = n.next_attempt(attempts, tx.now) if problem else None
        if problem and not retry_at:
            given_up = f"{problem.message} A message was given up after {attempts} attempts."
            problem = problem.but(message=given_up)
        record(tx, n.MessageTried(name=name, at=tx.now, problem=problem, retry_at=retry_at))


def _route(tx: Transaction, notice: n.Notice, news: News | None, had: tuple[str, ...] = ()) -> None:
    channels = current(tx).channels.values()
    reached = (each.name for each in channels if news and each.reaches(news.accounts, notice))
    names = tuple(name for name in reached if name not in had)
    record(tx, n.NoticeRouted(notice=notice, channels=names, to_all=bool(news and news.to_all)))


def _item(tx: Transaction, news: News, url: str) -> Item:
    """Builds one line of a message.

    A title keeps only its first line, since the rest may be code. It is masked before it is cut, so
    that no half of a secret is left.
    """
    mask = mask_of(tx, news.task.project)

    def short(text: str) -> str:
        first, *rest = without_credentials(mask.text(text)).strip().splitlines() or [""]
        return shorten(visible(first) + (" …" if rest else ""), TITLE_MAX)

    return Item(
        kind=news.kind,
        project=short(tx.get(PROJECT, news.task.project).name),
        key=news.task.key,
        title=short(news.title),
        url=url + news.path,
        person=None if news.to_all else tx.get(ACCOUNT, min(news.accounts)).name,
        reassigned=news.reassigned,
    )
