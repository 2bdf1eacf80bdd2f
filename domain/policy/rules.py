"""A project's rules. They are kept in the ledger, where no agent can write."""

from collections.abc import Iterable
from typing import Literal

from domain.assessment import Assessment, Call, Kind
from domain.policy.spellings import has_words
from domain.policy.wildcards import ANY, fits, line_fits, words_fit
from domain.values import Value, digest

Effect = Literal["allow", "ask", "deny"]
Match = Literal["words", "wildcards", "scope"]


class Rule(Value):
    effect: Effect
    words: tuple[str, ...]
    """A program with its first arguments, or a type of tool."""
    match: Match = "words"
    """How a rule that allows reads its words: as the literal start of a call, with `*` as a
    wildcard, or as the whole of a call's scope, so that `make` does not allow `make deploy`.
    In a rule that asks or denies, `*` is always a wildcard."""
    despite: tuple[Kind, ...] = ()
    """What it allows beyond ordinary work. A rule for `find` does not allow `find -delete`."""
    folder: str = ""
    targets: tuple[str, ...] = ()
    """With `despite`: the only folder that a program may run in, and the only paths and hosts."""

    @property
    def id(self) -> str:
        """Events name a rule by its id, so a field that was added later counts only when set."""
        unset = {"match"} if self.match == "words" else set()
        unbound = self.model_dump_json(exclude={"folder", "targets", *unset})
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
            named = [word for word in self.words if word != ANY] or self.words
            is_pattern = ANY in "".join(self.words) and line_fits(call.words, self.words)
            return is_scope or is_pattern or has_words(call, named)
        kinds = _destructive(call)
        if self.match == "wildcards":
            is_covered = not kinds or self._covers_harm_of(call)
            return is_covered and words_fit(call.words, self.words, is_destructive=bool(kinds))
        if not self.despite:
            is_start = self.match == "words" and self.words == call.words[: len(self.words)]
            return not kinds and (is_scope or is_start)
        is_same = (call.words, call.folder) == (self.words, self.folder) and _is_bound(call)
        return is_same and kinds <= set(self.despite) and _targets(call) <= set(self.targets)

    def _covers_harm_of(self, call: Call) -> bool:
        """With no targets, as in `curl *`, the rule's words alone say what it may act on."""
        patterns = self.targets or (ANY,)
        return (
            _is_bound(call)
            and _destructive(call) <= set(self.despite)
            and fits(call.folder, self.folder)
            and all(any(fits(target, each) for each in patterns) for target in _targets(call))
        )


def rule_for(
    effect: Effect, call: Call, words: Iterable[str], match: Match = "words"
) -> Rule | None:
    """A destructive call is allowed only with its very words, folder and targets."""
    despite = _destructive(call)
    if effect != "allow" or not despite:
        return Rule(effect=effect, words=tuple(words), match=match)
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
    match: Match = "scope" if effect == "allow" else "words"
    made = [rule_for(effect, call, _scope(call), match) for call in calls]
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
