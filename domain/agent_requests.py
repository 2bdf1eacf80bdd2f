"""What an agent can ask a person for, besides permission: answers, privileges, secrets, hosts."""

from collections.abc import Sequence

from domain.form import Field, Values
from domain.request import Option, Question

SECRETS_FOLDER = "$SIGNOFF_SECRETS"
SUGGESTIONS_MAX = 10
ANSWER = Option(id="answer", kind="answer", label="Answer")
DECLINE = Option(id="decline", kind="decline", label="Decline to answer")
GRANT = Option(id="grant", kind="allow_once", label="Run it once")
DENY = Option(id="deny", kind="reject_once", label="Deny")
ALLOW_HOST = Option(id="allow", kind="allow_once", label="Allow for this Run")
ALLOW_FOR_PROJECT = Option(id="project", kind="allow_always", label="Allow for the project")
ALLOW_FOR_RUNNER = Option(id="runner", kind="allow_always", label="Allow for the runner")
PROVIDE = Option(id="provide", kind="answer", label="Provide it")
SKIP = Option(id="skip", kind="decline", label="Skip")


def options_for(fields: Sequence[Field]) -> tuple[Option, ...]:
    """The choices of a question's first field are one click each, if no other must be filled."""
    is_simple = not any(field.required or field.options for field in fields[1:])
    offered = fields[0].options[:SUGGESTIONS_MAX] if fields and is_simple else ()
    suggestions = [
        Option(id=each, kind="suggestion", label=each)
        for each in dict.fromkeys(offered)
        if each not in (ANSWER.id, DECLINE.id)
    ]
    return (*suggestions, ANSWER, DECLINE)


def values_of(question: Question, chosen: Option, text: str, values: Values) -> Values:
    """A suggestion, or plain text, stands for the field that takes it."""
    if chosen.kind == "suggestion":
        return values | {question.fields[0].name: chosen.id}
    open_field = next((f for f in question.fields if f.type == "string"), None)
    return {open_field.name: text} if open_field and text.strip() and not values else values


def told_of_host(host: str, allowed: bool, reason: str) -> str:
    if allowed:
        return f"You may now reach {host}. Try again if you still need it."
    because = f" Reason: {reason}" if reason else ""
    return f"Connecting to {host} was denied. Carry on without it.{because}"


def told(question: Question, chosen: Option, text: str, values: Values) -> str:
    """The answer, in words for the agent."""
    if question.kind == "delegation":
        return str(values["reply"])
    note = f"\nThey add: {text}" if text and text not in values.values() else ""
    if question.kind == "network":
        return told_of_host(question.title, chosen.allows, text)
    if chosen.kind in ("decline", "reject_once"):
        refused = {"secret": "skipped it", "elevation": "denied it"}.get(question.kind)
        return f"A person {refused or 'declined to answer'}. Carry on without it.{note}"
    if question.kind == "secret":
        return (
            f"The secret is in the file {SECRETS_FOLDER}/{question.secret}. Let a command read it "
            "from there. Never print it, and never write it into the worktree."
        )
    if question.kind == "elevation":
        return "A person granted it. Make that same call again to have it run."
    said = [(f.label or f.name, values[f.name]) for f in question.fields if f.name in values]
    lines = (f"{label}: {value}" if said[1:] else str(value) for label, value in said)
    return "A person answered: " + "\n".join(lines) + note
