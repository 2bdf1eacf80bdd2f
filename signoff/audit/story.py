"""Replays a verified export through the domain, into one entry for each fact that people read."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from sqlite3 import Connection, connect
from typing import Any

from domain.action import Action
from domain.project import Project, RuleAdded, RuleRemoved
from domain.request import AnswerSaved, Request, RequestOpened
from domain.run import events as e
from domain.run.state import Run
from domain.streams import STREAMS
from domain.study.state import Study
from domain.task.state import Task
from domain.values import Actor, Digest
from projections import discussion, study, timeline
from projections.change import Change
from schemas.audit.export import BLOB, TRANSCRIPT
from schemas.envelope import Head, Unreadable, fold
from signoff.audit.verifying import Verifier


@dataclass(frozen=True)
class Entry:
    line: int
    at: datetime
    task: str
    run: str
    request: str
    kind: str
    by: Actor
    rule: str
    text: str
    details: dict[str, str]
    tree: str
    cost: float | None
    """The Run's, so far."""


@dataclass
class Story:
    verifier: Verifier
    unreadable: dict[str, str] = field(default_factory=dict)
    _heads: dict[str, Head[Any]] = field(default_factory=dict)

    def state(self, source: str) -> Any:
        return self._heads.get(source, Head(None)).state

    def __iter__(self) -> Iterator[Entry]:
        with closing(connect("")) as blobs:
            blobs.execute("CREATE TABLE parts (digest, offset, body, PRIMARY KEY (digest, offset))")
            for number, text, event in self.verifier:
                if event["type"] == BLOB:
                    part = event["data"]
                    values = [part["digest"], part["offset"], b64decode(part["base64"])]
                    blobs.execute("REPLACE INTO parts VALUES (?, ?, ?)", values)
                elif event["type"] != TRANSCRIPT and (change := self._fold(number, event, text)):
                    yield from self._entries(change, blobs)

    def _fold(self, number: int, raw: dict[str, Any], text: bytes) -> Change | None:
        kind, _, id = (source := raw["source"]).partition("/")
        if kind not in ("project", "task", "run", "request", "study") or source in self.unreadable:
            return None
        before = self._heads.get(source) or Head(None)
        try:
            self._heads[source], envelope, event = fold(STREAMS[kind], before, text)
        except Unreadable as error:
            self.unreadable[source] = str(error)
            return None
        return Change(number, id, envelope, event, before.state, self.state(source))

    def _entries(self, change: Change, blobs: Connection) -> Iterator[Entry]:
        state, event = change.after, change.event
        line = discussion.line(change) if isinstance(state, Task) else timeline.line(change)
        task = state.opened.task if isinstance(state, Study) else change.id
        if not (text := line[1] if line else _unlisted(change)):
            return
        request = state if isinstance(state, Request) else None
        run = self.state(f"run/{request.run}") if request else state
        run = run if isinstance(run, Run) else None
        answer = event.answer if isinstance(event, AnswerSaved) else None
        deciding = request.question.tree if request else getattr(event, "tree", None)
        yield Entry(
            line=change.position,
            at=change.envelope.time,
            task=request.task if request else run.launch.task if run else task,
            run=run.id if run else "",
            request=change.id if request else "",
            kind=event.kind,
            by=answer.by if answer else getattr(event, "by", None) or change.envelope.by,
            rule=(getattr(answer or event, "rule", None) or "") if run else "",
            text=text,
            details={name: said for name, said in _details(change, blobs).items() if said},
            tree=deciding or "",
            cost=run.spent.cost_usd if run else None,
        )


def _unlisted(change: Change) -> str | None:
    """What the pages show elsewhere than in a timeline."""
    if isinstance(change.after, Study):
        return study.words(change.after, change.event)
    match change.event:
        case e.EvidenceRecorded(type="check" | "approval") as made:
            source = (
                f"inherited from the Run {made.inherited_from}"
                if made.inherited_from
                else made.source
            )
            return f"Evidence: the {made.type} {made.key}, {made.outcome} ({source})"
        case e.EvidenceCarried(keys=keys):
            return f"{', '.join(keys)} carried over to a clean merge with the target"
        case RuleAdded(rule=rule):
            return f"Added the project rule: {rule.effect} {rule.command}"
        case RuleRemoved(id=id) if isinstance(change.before, Project):
            rule = next(each for each in change.before.rules if each.id == id)
            return f"Removed the project rule: {rule.effect} {rule.command}"
        case e.CalledUnasked(title=title, status=status):
            return f"The agent made a call without asking ({status}): {title}"
    return None


def _details(change: Change, blobs: Connection) -> dict[str, str]:
    def text(name: Digest | None) -> str:
        parts = blobs.execute("SELECT body FROM parts WHERE digest = ? ORDER BY offset", [name])
        body = b"".join(part for (part,) in parts).decode(errors="replace")
        return body or (f"(not in this export: {name})" if name else "")

    def action(name: Digest | None) -> dict[str, str]:
        if not (stored := text(name)).startswith("{"):
            return {"Action": stored}
        found = Action.model_validate_json(stored)
        rest = found.model_dump_json(
            include={"kind", "input", "edits", "paths"}, exclude_defaults=True
        )
        title = "" if found.title == found.command else found.title
        return {"Command": found.command or "", "Title": title, "Parameters": rest}

    match change.event:
        case RequestOpened(question=question):
            return (
                {"Title": question.title}
                | action(question.action)
                | {
                    "Why": question.problem.message if question.problem else "",
                    "Document": text(question.document),
                    "Fields": ", ".join(each.label or each.name for each in question.fields),
                    "Options": ", ".join(
                        f"{each.label} ({each.kind})" for each in question.options
                    ),
                }
            )
        case AnswerSaved(answer=answer):
            return {"Words": answer.text, "Values": text(answer.values)}
        case e.CalledUnasked():
            return action(change.event.action)
        case e.RunLaunched() as launch:
            flow = f"{launch.flow_name} {launch.flow}"
            return {"Prompt": text(launch.prompt), "Flow": flow, "Mode": launch.mode}
        case e.RunPromoted(commit=commit) | e.BranchPublished(commit=commit):
            return {"Commit": commit}
        case e.RunFailed(problem=problem) | e.PromotionRefused(problem=problem):
            return {"Cause": problem.message}
    return {}
