"""The text that every agent of a Run gets about its task, in addition to the prompt."""

from collections.abc import Iterable, Mapping

from domain.request.state import Request

ATTACHMENTS_FOLDER = "$SIGNOFF_ATTACHMENTS"
INLINE_MAX = 20_000


def briefing(answered: Iterable[Request], attachments: Mapping[str, str | None]) -> str:
    """Returns the answered clarifications and the attachments as text for an agent.

    `attachments` maps each file's name to its content, or to `None` if the file is not text.
    """
    paragraphs = []
    for request in answered:
        assert request.answer and request.chosen
        choice = "" if request.chosen.kind == "answer" else request.chosen.label
        said = "\n".join(filter(None, (choice, request.answer.text)))
        question = f"Asked before the launch: {request.question.title}"
        paragraphs.append(f"{question}\n{request.answer.by.name} answered: {said}")
    for name, text in attachments.items():
        shown = f"\nIt holds:\n{text}" if text and len(text) <= INLINE_MAX else ""
        paragraphs.append(f"Attached to the task: the file {ATTACHMENTS_FOLDER}/{name}{shown}")
    return "\n\n".join(paragraphs)
