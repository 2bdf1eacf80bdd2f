"""A person fills in the fields of a `form` node. The values become the node's result."""

import json

from domain.flow.graph import Node
from domain.request.choices import Card
from domain.request.kinds import AnsweredHalt, Kind
from domain.request.values import Option, Question
from domain.run import events as e
from domain.run.flow import artifacts
from domain.run.requests.human_requests import halt_at_node
from domain.run.state import Run


def ask(run: Run, node: Node) -> e.RunHalted:
    options = (Option(id="submit", kind="proceed", label="Submit"),)
    question = Question(kind="form", title=run.launch.title, options=options, fields=node.fields)
    return halt_at_node(run, node, question)


class Form(Kind):
    card = Card(icon="form", can_ask_agent=True)
    timeline = "Form"
    activity = "Waiting for a form"

    def resume(self, at: AnsweredHalt) -> list[e.RunEvent]:
        node, _ = at.context.step(at.run)
        stored = at.context.blobs.keep_text(json.dumps(at.values, indent=2, ensure_ascii=False))
        step = e.NodeActed(node=node.id, outcome="success", output=stored, values=stored)
        return [*artifacts.collect(at.run, at.context, node, stored, {}, at.answer.by), step]


KIND = Form()
