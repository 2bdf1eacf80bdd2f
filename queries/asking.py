"""The questions that people put to a Run's agent."""

from domain.run.history import RUN
from domain.run.people import asking
from domain.values import Digest
from queries.reader import Reader
from queries.run import other_runs
from schemas.api.asking import Questions, QuestionView
from schemas.flow.package import unpack


async def questions(reader: Reader, id: str) -> Questions:
    async def text(name: Digest | None) -> str:
        return (await reader.blob(name)).decode(errors="replace") if name else ""

    run = await reader.state(RUN, id)
    flow = unpack(await reader.blob(run.launch.flow)).flow
    pairs = [(each.asked, each.reply) for each in run.exchanges]
    items = [
        QuestionView(
            number=number,
            text=await text(asked.question),
            by=asked.by.name,
            answered=bool(reply),
            answer=await text(reply.answer if reply else None),
            undone=bool(reply and reply.undone),
            problem=reply and reply.problem,
        )
        for number, (asked, reply) in enumerate([*pairs, (run.asking, None)], 1)
        if asked
    ]
    if hindrance := asking.hindrance(run, flow, await other_runs(reader, run)):
        return Questions(items=items, hindrance=hindrance, expected=None)
    sql = "SELECT length(body) FROM blobs WHERE digest IN (%s, %s)"
    rows = await reader.rows(sql, run.launch.prompt, run.seen and run.seen.diff)
    expected = asking.estimate(run, flow, (row["length"] for row in rows))
    return Questions(items=items, hindrance=None, expected=expected)
