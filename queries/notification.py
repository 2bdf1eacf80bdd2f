"""Channels as a person may see them, and notices that have yet to be routed."""

from domain.access import Rights
from domain.installation import THIS
from domain.notification import NOTIFICATIONS, Channel, Notice, Notifications
from domain.refusals import no_such
from queries.people import accounts
from queries.reader import Reader
from schemas.api.notification import ChannelView


async def notices_after(reader: Reader, position: int) -> list[Notice]:
    sql = "SELECT * FROM views.notices WHERE position > %s ORDER BY position LIMIT 100"
    return [Notice(**row) for row in await reader.rows(sql, position)]


async def channels(reader: Reader, rights: Rights) -> list[ChannelView]:
    names = {id: account.name for id, account in (await accounts(reader)).items()}
    state = await reader.state_or(NOTIFICATIONS, THIS, Notifications())
    return [
        _view(each, rights.account, names)
        for each in state.channels.values()
        if rights.is_admin or each.is_offered_to(rights.account)
    ]


async def channel(reader: Reader, rights: Rights, name: str) -> ChannelView:
    for each in await channels(reader, rights):
        if each.name == name:
            return each
    raise no_such("channel", name)


def _view(channel: Channel, account: str, names: dict[str, str]) -> ChannelView:
    sending, sent, failed = channel.sending, channel.sent_at, channel.failed_at
    return ChannelView(
        name=channel.name,
        type=channel.type,
        service=channel.service,
        window_seconds=channel.window_seconds,
        people=[name for id, name in names.items() if id in channel.people],
        offered=channel.is_offered_to(account),
        picked=account in channel.picks,
        picked_by=[name for id, name in names.items() if id in channel.picks],
        waiting=len(channel.pending) + len(sending.notices if sending else ()),
        testing=bool(channel.test),
        sent_at=sent,
        failing=bool(failed and not (sent and sent > failed)),
        failed_at=failed,
        problem=channel.problem,
        retry_at=sending.retry_at if sending else None,
    )
