"""Whether a call is allowed, denied or put to a person, and by which rule."""

from collections.abc import Collection, Sequence

from domain.assessment import Assessment, Call
from domain.policy.modes import Mode
from domain.policy.rules import Effect, Rule
from domain.values import Value, shorten


class Verdict(Value):
    effect: Effect
    rule: str
    """Such as `mode hands-off`, `project rule: deny git push` or `grant: npm test`."""
    reason: str = ""


DELEGATION = Verdict(effect="allow", rule="orchestrator")
OWN_TOOL = Verdict(effect="allow", rule="Signoff's own tool")


def judge(
    assessment: Assessment, mode: Mode, rules: Sequence[Rule], grants: Collection[str]
) -> Verdict:
    mode = "run-it-yourself" if mode == "contained" else mode
    asks_nobody = mode in ("hands-off", "autopilot")
    if rule := _first(rules, "deny", assessment.calls):
        return Verdict(effect="deny", rule=_named(rule), reason="A rule of the project denies it.")
    if rule := _first(rules, "ask", assessment.calls):
        reason = "A rule of the project wants a person to decide it"
        if asks_nobody:
            return Verdict(
                effect="deny", rule=_named(rule), reason=f"{reason}, and {mode} asks nobody."
            )
        return Verdict(effect="ask", rule=_named(rule), reason=f"{reason}.")
    by_mode = f"mode {mode}"
    if asks_nobody and not assessment.complete and any(r.effect != "allow" for r in rules):
        reason = "It cannot be held against the project's rules. Write it more plainly."
        return Verdict(effect="deny", rule="project rules", reason=reason)
    if asks_nobody:
        return Verdict(effect="allow", rule=by_mode)
    if assessment.complete and not assessment.loose_concerns:
        covers = [_cover(call, mode, rules, grants) for call in assessment.calls]
        if all(covers) and (covers or mode == "run-it-yourself"):
            named = "; ".join(dict.fromkeys(filter(None, covers)))
            return Verdict(effect="allow", rule=shorten(named, 500) or by_mode)
    reason = "asks about every request" if mode == "work-along" else "allows only ordinary work"
    return Verdict(effect="ask", rule=by_mode, reason=f"The Run's mode is {mode}, which {reason}.")


def judge_for_answering(assessment: Assessment, rules: Sequence[Rule]) -> Verdict:
    """While the agent answers a reviewer's question, it may read the worktree and nothing else."""
    verdict = judge(assessment, "run-it-yourself", [r for r in rules if r.effect != "allow"], ())
    if assessment.reads_only and verdict.effect == "allow":
        return Verdict(effect="allow", rule="answer-only turn")
    reason = "This turn is only for answering the question."
    return Verdict(effect="deny", rule="answer-only turn", reason=reason)


def grantable(assessment: Assessment) -> tuple[str, ...]:
    """What "allow for this conversation" would cover."""
    if assessment.destructive or not assessment.complete:
        return ()
    return tuple(dict.fromkeys(call.scope for call in assessment.calls))


def holding_rule(assessment: Assessment, rules: Sequence[Rule]) -> Rule | None:
    """A rule that denies it or asks about it, and so wins over any grant or rule that allows."""
    return _first(rules, "deny", assessment.calls) or _first(rules, "ask", assessment.calls)


def _cover(call: Call, mode: Mode, rules: Sequence[Rule], grants: Collection[str]) -> str | None:
    if mode == "run-it-yourself" and not call.concerns:
        return f"mode {mode}"
    if rule := _first(rules, "allow", [call]):
        return _named(rule)
    if call.scope in grants and not any(each.destructive for each in call.concerns):
        return f"grant: {call.scope}"
    return None


def _first(rules: Sequence[Rule], effect: Effect, calls: Sequence[Call]) -> Rule | None:
    return next((r for r in rules if r.effect == effect and any(map(r.matches, calls))), None)


def _named(rule: Rule) -> str:
    return f"project rule: {rule.effect} {rule.command}"
