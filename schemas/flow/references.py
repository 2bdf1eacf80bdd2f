"""Names in a Flow that can never have a value."""

from collections.abc import Iterator, Mapping, Sequence

from domain.flow.graph import Flow, Node
from domain.flow.template import Template
from domain.form import Field
from schemas.yaml_file import DEPTH_MAX, Document, Place

FIXED_PATHS = (
    *("task.id", "task.title", "task.prompt", "task.attemptNumber"),
    *("run.id", "run.attemptNumber", "run.projectSlug"),
    *("executor.id", "executor.agent", "executor.model"),
)


def check_references(
    document: Document, flow: Flow, places: Mapping[str, Place], unread: set[str]
) -> None:
    """What an `unread` node might have given is not held against the others."""
    unsure = ("artifacts.", *(f"steps.{id}." for id in unread))
    artifacts = {made.id for node in flow.nodes.values() for made in node.produces}
    artifacts |= {
        node.id for node in flow.nodes.values() if node.type == "form" and not node.produces
    }
    known = {
        *FIXED_PATHS,
        *(f"artifacts.{id}.{part}" for id in artifacts for part in ("kind", "content")),
    }
    known |= {path for node in flow.nodes.values() for path in _paths_of(node)}
    for node in flow.nodes.values():
        place = places[node.id]
        for where, id in _artifacts_named(node):
            if id not in artifacts and not unread:
                document.error(
                    (*place, *where),
                    f"no node produces {id!r}.{document.suggestion(id, artifacts)}",
                )
        for where, template in _templates(node):
            for path in sorted(template.paths):
                excused = unread and (path.startswith(unsure) or "." not in path)
                if not (excused or _can_exist(path, known)):
                    hint = document.suggestion(path, known)
                    message = f"{{{{ {path} }}}} can never have a value.{hint}"
                    document.error((*place, *where), message)
        if node.decide and node.decide.path:
            path = ".".join(node.decide.path)
            if not _can_exist(f"steps.{node.id}.vars.{path}", known):
                document.error(
                    (*place, "decide", "from"), f"the result of {node.id} has no {path!r}."
                )
        elif (
            node.decide and node.type != "judge" and not any(gate.is_judged for gate in node.gates)
        ):
            document.error(
                (*place, "decide", "from"),
                f"{node.id} is no judge, and no gate gives it a verdict.",
            )


def _can_exist(path: str, known: set[str]) -> bool:
    parts = path.split(".", DEPTH_MAX)
    inside = (".".join([*parts[:length], "*"]) for length in range(3, len(parts)))
    return (
        path in known
        or (parts[0] == "env" and len(parts) == 2)
        or any(each in known for each in inside)
    )


def _paths_of(node: Node) -> Iterator[str]:
    yield from node.comment_variables
    yield from filter(None, (node.feedback_variable, node.plan and node.plan.answers_variable))
    yield from (f"steps.{node.id}.{part}" for part in ("output", "exitCode", "vars"))
    own = {"judge": ("verdict", "confidence", "reasons"), "human": ("decision", "comments")}
    yield from (f"steps.{node.id}.vars.{name}" for name in own.get(node.type, ()))
    if node.result or node.type == "form":
        yield from _field_paths(
            f"steps.{node.id}.vars", node.result.fields if node.result else node.fields
        )


def _field_paths(prefix: str, fields: Sequence[Field]) -> Iterator[str]:
    """With no fields listed, anything may lie inside."""
    if not fields:
        yield f"{prefix}.*"
    for field in fields:
        yield f"{prefix}.{field.name}"
        if field.type in ("object", "json"):
            yield from _field_paths(f"{prefix}.{field.name}", field.fields)


def _artifacts_named(node: Node) -> Iterator[tuple[Place, str]]:
    yield from ((("input", "requires", n), each.artifact) for n, each in enumerate(node.inputs))
    for index, gate in enumerate(node.gates):
        yield from ((("pre_finish", "gates", index, "inputArtifacts"), id) for id in gate.inputs)
    if node.plan:
        yield from (
            (("settings", "plan_review"), id)
            for id in (node.plan.document, node.plan.questions)
            if id
        )


def _templates(node: Node) -> Iterator[tuple[Place, Template]]:
    if node.action:
        yield ("action",), node.action
    yield from (
        (("pre_finish", "gates", n), gate.action)
        for n, gate in enumerate(node.gates)
        if gate.action
    )
