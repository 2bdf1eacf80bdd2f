"""Conversations with the librarian. They are encrypted like secrets, so no export contains them."""

from commands.access import rights_of
from commands.connection import mask_of
from commands.ledger.transaction import Transaction
from commands.runner import agent_of, runner_named
from domain import librarian
from domain.account import ACCOUNT
from domain.librarian import LIBRARIAN, Conversation, Decision, Proposal, Turn
from domain.refusals import Gone, Invalid, Refusal
from domain.runner import RunnerConfig
from domain.values import Actor, Problem, derived_id, shorten
from schemas.host.queries import Converse, TurnId

QUEUE = "librarian"
REPLY_MAX = 20_000


def conversation_of(tx: Transaction, account: str) -> Conversation:
    stored = tx.secrets(f"librarian/{account}").get("conversation", "{}")
    return Conversation.model_validate_json(stored)


def queue(tx: Transaction) -> list[TurnId]:
    """Returns the turns that have no reply yet, oldest first."""
    return [TurnId(account=account, id=id) for account, id in _waiting(tx).items()]


def say(tx: Transaction, text: str, runner: str | None) -> str:
    """Saves a person's message, and returns the id of its turn.

    If no runner is named, the turn uses the previous turn's runner, or else the default one.
    """
    conversation = conversation_of(tx, tx.actor.id)
    last = conversation.turns[-1].runner if conversation.turns else None
    name = _runner(tx, runner or last).name
    turn = Turn(id=derived_id(tx.cause.id, "turn"), at=tx.now, text=text, runner=name)
    _save(tx, tx.actor.id, librarian.say(conversation, turn))
    return turn.id


def begin(tx: Transaction, id: TurnId, seconds: float) -> Converse:
    """Marks a turn as working, and returns the query that runs it on a host.

    This is safe to repeat, because the host joins a turn that it has already begun.
    """
    conversation, turn = _unanswered(tx, id)
    _save(tx, id.account, conversation.with_turn(turn.but(state="working")))
    agent = agent_of(tx, _runner(tx, turn.runner))
    text = librarian.prompt(conversation, tx.get(ACCOUNT, id.account).name)
    text = mask_of(tx, *rights_of(tx, id.account).roles).text(text)
    return Converse(turn=id, agent=agent, text=text, seconds=seconds)


def actor_of(tx: Transaction, id: TurnId) -> Actor:
    """Returns the read-only actor for a turn's tool calls.

    It is refused once the turn has ended.
    """
    _unanswered(tx, id)
    name = tx.get(ACCOUNT, id.account).name
    return Actor(id=id.account, name=name, via=LIBRARIAN, token=LIBRARIAN)


def propose(tx: Transaction, id: TurnId, proposal: Proposal) -> None:
    conversation, turn = _unanswered(tx, id)
    _save(tx, id.account, conversation.with_turn(librarian.propose(turn, proposal)))


def finish(tx: Transaction, id: TurnId, reply: str, problem: Problem | None) -> None:
    if id in queue(tx):
        conversation, turn = _unanswered(tx, id)
        turn = turn.but(state="failed" if problem else "answered", problem=problem)
        turn = turn.but(reply=shorten(reply, REPLY_MAX))
        _save(tx, id.account, conversation.with_turn(turn))


def stop(tx: Transaction) -> None:
    """Stops the unanswered turn, which keeps its proposals. Leaving the queue ends its agent."""
    conversation = conversation_of(tx, tx.actor.id)
    if turn := conversation.unanswered:
        _save(tx, tx.actor.id, conversation.with_turn(turn.but(state="stopped")))


def decide(tx: Transaction, id: str, state: Decision, made: str | None = None) -> None:
    _save(tx, tx.actor.id, librarian.decide(conversation_of(tx, tx.actor.id), id, state, made))


def is_private(owner: str) -> bool:
    """Returns whether the secrets stored under `owner` belong to the librarian's conversations."""
    return owner.partition("/")[0] == QUEUE


def erase(tx: Transaction, account: str) -> None:
    _save(tx, account, Conversation())


def _runner(tx: Transaction, name: str | None) -> RunnerConfig:
    if not (config := runner_named(tx, name)).sandbox:
        advice = f"The librarian needs a sandbox, and {config.name} has none. Pick another runner."
        raise Invalid("sandbox_needed", advice)
    return config


def _unanswered(tx: Transaction, id: TurnId) -> tuple[Conversation, Turn]:
    conversation = conversation_of(tx, id.account)
    if not (turn := conversation.unanswered) or turn.id != id.id:
        raise Gone("turn_ended", "This turn has ended.")
    return conversation, turn


def _waiting(tx: Transaction) -> dict[str, str]:
    """Returns each account's unanswered turn, or nothing if the queue cannot be decrypted.

    A lost key must not block erasing a conversation, which resetting a sign-in does.
    """
    try:
        return dict(tx.secrets(QUEUE))
    except Refusal:
        return {}


def _save(tx: Transaction, account: str, conversation: Conversation) -> None:
    tx.new_secrets[f"librarian/{account}"] = {"conversation": conversation.model_dump_json()}
    waiting = _waiting(tx)
    if turn := conversation.unanswered:
        waiting[account] = turn.id
    else:
        waiting.pop(account, None)
    tx.new_secrets[QUEUE] = waiting
