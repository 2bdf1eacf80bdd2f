"""A project's rules. They are kept in the ledger, where no agent can write."""

from collections.abc import Iterable
from typing import Literal

from domain.assessment import Assessment, Call, Kind
from domain.values import Value, digest

Effect = Literal["allow", "ask", "deny"]


class Rule(Value):
    effect: Effect
    words: tuple[str, ...]
    """A program with its first arguments, or a type of tool."""
    despite: tuple[Kind, ...] = ()
    """What it allows beyond ordinary work. A rule for `find` does not allow `find -delete`."""

    @property
    def id(self) -> str:
        return digest(self.model_dump_json().encode())[:8]

    @property
    def command(self) -> str:
        return " ".join(self.words)

    def matches(self, call: Call) -> bool:
        """A rule that asks or denies also finds its options further back in the command."""
        if self.effect == "allow":
            kinds = {each.kind for each in call.concerns} - {"unknown", *self.despite}
            if self.despite:
                return call.words == self.words and not kinds
            return not kinds and self.words in (call.words[: len(self.words)], (call.scope,))
        lead = min(len(call.scope.split()), len(self.words))
        rest = iter(call.words[lead:])
        is_there = call.words[:lead] == self.words[:lead] and all(
            w in rest for w in self.words[lead:]
        )
        return is_there or self.words in ((call.scope,), tuple(call.scope.split()))


def rule_for(effect: Effect, call: Call, words: Iterable[str]) -> Rule | None:
    """A destructive call can be allowed only word for word, and only if all its words are known."""
    despite = sorted({each.kind for each in call.concerns if each.destructive})
    if effect != "allow" or not despite:
        return Rule(effect=effect, words=tuple(words))
    if "opaque" in despite or any("…" in word for word in call.words):
        return None
    return Rule(effect=effect, words=call.words, despite=tuple(despite))


def rules_for(effect: Effect, assessment: Assessment) -> list[Rule]:
    """What one click on a card makes: a rule for each call that is the reason for asking."""
    calls = [call for call in assessment.calls if call.concerns] or assessment.calls
    made = [rule_for(effect, call, _scope(call)) for call in calls]
    if effect == "allow" and (None in made or not assessment.complete or assessment.loose_concerns):
        return []
    return list(dict.fromkeys(filter(None, made)))


def _scope(call: Call) -> tuple[str, ...]:
    return call.words if call.words == (call.scope,) else tuple(call.scope.split())
