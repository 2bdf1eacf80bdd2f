"""Turns a Flow file into a Flow, and reports every problem in it at once."""

from functools import cache
from importlib.resources import files

from domain.flow.graph import DONE, Failure, Flow, Node, Rework
from domain.flow.template import Template
from schemas.flow import file
from schemas.flow.checks import check_graph
from schemas.flow.package import Package
from schemas.flow.placeholders import read_command, read_prompt
from schemas.yaml_file import Document, Finding, Place, suggestion

DEFAULT_FLOW = "default"


def read_flow(name: str, source: str | bytes) -> tuple[Flow | None, Document]:
    document = Document.read(name, source)
    if document.broken:
        return None, document
    top = document.validate(file.File, document.data)
    listed = document.data.get("nodes") if isinstance(document.data, dict) else None
    entries = listed if isinstance(listed, list) else []
    sections = [document.validate(file.Node, each, ("nodes", i)) for i, each in enumerate(entries)]
    if top:
        _check_keys(document, top, ())
    nodes: dict[str, Node] = {}
    places: dict[str, Place] = {}
    for index, section in enumerate(sections):
        place = ("nodes", index)
        if section and (section.id in nodes or section.id == DONE):
            document.error((*place, "id"), f"the id {section.id!r} is taken. Pick another.")
        elif section:
            _check_keys(document, section, place)
            defaults = top.defaults if top else file.Defaults()
            nodes[section.id], places[section.id] = _node(document, section, place, defaults), place
    ids = [str(each.get("id")) for each in entries if isinstance(each, dict)]
    flow = Flow(
        name=top.name if top else "", summary=top.metadata.summary if top else "", nodes=nodes
    )
    check_graph(document, flow, places, ids)
    return (None if document.broken else flow), document


def package(name: str, source: bytes) -> tuple[Package, list[Finding]]:
    flow, document = read_flow(name, source)
    document.refuse_if_broken("flow_invalid")
    assert flow
    return Package(flow=flow, source=source.decode(errors="replace")), document.findings


@cache
def built_in_flows() -> dict[str, Package]:
    folder = files("schemas.flow") / "built_in"
    packages = (package(each.name, each.read_bytes())[0] for each in folder.iterdir())
    return {each.flow.name: each for each in packages}


def _check_keys(document: Document, section: file.Section, place: Place) -> None:
    fields = {field.alias or name: name for name, field in type(section).model_fields.items()}
    for key in section.model_extra or {}:
        if key in section.refused:
            document.error((*place, key), f"Signoff cannot honour {key!r}, and will not ignore it.")
        elif hint := suggestion(key, [*fields, *section.refused]):
            document.error((*place, key), f"unknown key {key!r}.{hint}")
        else:
            document.warn((*place, key), f"Signoff does not use {key!r}.")
    for key, name in fields.items():
        if isinstance(inner := getattr(section, name), file.Section):
            _check_keys(document, inner, (*place, key))


def _node(document: Document, node: file.Node, place: Place, defaults: file.Defaults) -> Node:
    human, rework = node.finish.human, node.rework
    if node.type == "human" and not human:
        document.error(place, f"{node.id} needs finish.human.decisions, such as [approve, rework].")
    resumes = (node.session_policy or defaults.session_policy) == "resume"
    return Node(
        id=node.id,
        type=node.type,
        action=_action(document, node, (*place, "action")),
        transitions={
            outcome: target if isinstance(target, str) else Failure(reason=target.reason)
            for outcome, target in node.transitions.items()
        },
        rework=rework
        and Rework(
            targets=tuple(rework.allowed_targets),
            max_loops=rework.max_loops,
            on_exhaustion=rework.on_exhaustion,
            resets=tuple(rework.reset_targets),
            new_conversation=rework.session_policy == "new_session",
        ),
        feedback_variable=(rework and rework.comments_var) or (human and human.comments_var),
        decisions=tuple(human.decisions) if human else (),
        criticality=node.settings.criticality,
        timeout_seconds=node.settings.timeout_ms / 1000,
        retry_safe=node.retry_safe,
        conversation=(node.session or node.id) if resumes else None,
    )


def _action(document: Document, node: file.Node, place: Place) -> Template | None:
    if node.type == "human" or (node.type == "check" and node.action.use):
        return None
    key = "prompt" if node.type == "ai_coding" else "command"
    if not (text := getattr(node.action, key)):
        document.error(place, f"{node.id} needs action.{key}.")
        return None
    try:
        return read_prompt(text) if key == "prompt" else read_command(text)
    except ValueError as error:
        document.error((*place, key), str(error))
        return None
