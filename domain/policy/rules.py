"""A project's rules. They are kept in the ledger, where no agent can write."""

from collections.abc import Iterable
from typing import Literal

from domain.assessment import Assessment, Call, Kind
from domain.policy.spellings import has_words
from domain.values import Value, digest

Effect = Literal["allow", "ask", "deny"]


class Rule(Value):
    effect: Effect
    words: tuple[str, ...]
    """A program with its first arguments, or a type of tool."""
    despite: tuple[Kind, ...] = ()
    """What it allows beyond ordinary work. A rule for `find` does not allow `find -delete`."""
    folder: str = ""
    targets: tuple[str, ...] = ()
    """With `despite`: the only folder that a program may run in, and the only paths and hosts."""

    @property
    def id(self) -> str:
        unbound = self.model_dump_json(exclude={"folder", "targets"})
        return digest((unbound + "\n".join((self.folder, *self.targets))).encode())[:8]

    @property
    def command(self) -> str:
        """A program's words show its targets, and a tool's do not."""
        words = " ".join(self.words)
        if self.targets and not self.folder:
            return f"{words} on {' and '.join(self.targets)}"
        return words if self.folder in ("", ".") else f"{words} in {self.folder}"

    def matches(self, call: Call) -> bool:
        is_scope = self.words in ((call.scope,), tuple(call.scope.split()))
        if self.effect != "allow":
            return is_scope or has_words(call, self.words)
        kinds = _destructive(call)
        if not self.despite:
            return not kinds and (is_scope or self.words == call.words[: len(self.words)])
        is_same = (call.words, call.folder) == (self.words, self.folder) and _is_bound(call)
        return is_same and kinds <= set(self.despite) and _targets(call) <= set(self.targets)


def rule_for(effect: Effect, call: Call, words: Iterable[str]) -> Rule | None:
    """A destructive call is allowed only with its very words, folder and targets."""
    despite = _destructive(call)
    if effect != "allow" or not despite:
        return Rule(effect=effect, words=tuple(words))
    if "opaque" in despite or not _is_bound(call):
        return None
    return Rule(
        effect=effect,
        words=call.words,
        despite=tuple(sorted(despite)),
        folder=call.folder,
        targets=tuple(sorted(_targets(call))),
    )


def rules_for(effect: Effect, assessment: Assessment) -> list[Rule]:
    """What one click on a card makes: a rule for each call that is the reason for asking."""
    calls = [call for call in assessment.calls if call.concerns] or assessment.calls
    made = [rule_for(effect, call, _scope(call)) for call in calls]
    if effect == "allow" and (None in made or not assessment.complete or assessment.loose_concerns):
        return []
    return list(dict.fromkeys(filter(None, made)))


def _destructive(call: Call) -> set[Kind]:
    return {each.kind for each in call.concerns if each.destructive}


def _targets(call: Call) -> set[str]:
    return {each.target for each in call.concerns if each.target}


def _is_bound(call: Call) -> bool:
    """A program's words and folder say what it acts on. For a tool, each concern must name it."""
    named = {bool(each.target) for each in call.concerns if each.destructive}
    is_known = not any("…" in each for each in (*call.words, call.folder, *_targets(call)))
    return is_known and (bool(call.folder) or named == {True})


def _scope(call: Call) -> tuple[str, ...]:
    return call.words if call.words == (call.scope,) else tuple(call.scope.split())
