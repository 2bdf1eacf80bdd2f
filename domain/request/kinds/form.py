"""A person fills in the fields of a `form` node. The values become the node's result."""

import json

from domain.flow.graph import Node
from domain.form import Values
from domain.request.choices import Card
from domain.request.kinds import Kind
from domain.request.values import Answer, Option
from domain.run import events as e
from domain.run.context import Context
from domain.run.flow import artifacts
from domain.run.requests import human_requests
from domain.run.state import Run


def ask(run: Run, node: Node) -> e.RunHalted:
    submit = Option(id="submit", kind="proceed", label="Submit")
    question = human_requests.question(run, "form", run.launch.title, [submit])
    return human_requests.halt_at_node(run, node, question.but(fields=node.fields))


class Form(Kind):
    card = Card(icon="form", can_ask_agent=True)
    timeline = "Form"
    activity = "Waiting for a form"

    def resume(
        self, run: Run, context: Context, halt: e.RunHalted, answer: Answer, values: Values
    ) -> list[e.RunEvent]:
        node, _ = context.step(run)
        stored = context.blobs.keep_text(json.dumps(values, indent=2, ensure_ascii=False))
        step = e.NodeActed(node=node.id, outcome="success", output=stored, values=stored)
        return [*artifacts.collect(run, context, node, stored, {}, answer.by), step]


KIND = Form()
