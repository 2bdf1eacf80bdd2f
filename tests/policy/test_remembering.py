"""Remembering an answer: as a grant for one Run, or as a rule for the project."""

from commands import policy
from domain.request.values import Option
from tests.rig.stage import refused

ONCE = Option(id="once", kind="allow_once", label="Once")
ALWAYS = Option(id="always", kind="allow_always", label="Always")
NEVER = Option(id="no", kind="reject_once", label="No")


def test_a_grant_covers_that_subcommand_through_rework_until_it_is_revoked(stage):
    run, granted = stage.launch(), ("allow", "grant: git status")
    run.ask("git status").answer("allow", remember="conversation")
    assert run.ask("git status -s").decision == granted
    assert run.ask("git log").decision is None
    assert run.end(tree="a").answer("rework").ask("git status").decision == granted

    assert run.do(policy.revoke_grant, "git status").ask("git status -b").decision is None
    with refused("grant_not_found"):
        run.do(policy.revoke_grant, "git status")


def test_no_grant_covers_a_command_that_overwrites_a_file(stage):
    (run := stage.launch()).ask("git status").answer("allow", remember="conversation")
    request = run.ask("git status > /etc/hosts")
    with refused("not_grantable"):
        request.answer("allow", remember="conversation")
    assert request.status == "open"


def test_a_grant_also_answers_what_is_already_open(stage):
    run = stage.launch()
    first, second = run.ask("ls a"), run.ask("ls b")
    first.answer("allow", remember="conversation")
    assert second.decision == ("allow", "grant: ls")


def test_rules_come_from_cards_serve_later_runs_and_deny_wins(stage):
    first = stage.launch()
    first.ask("npm test").answer("allow", remember="project")
    first.ask("git -C . push origin").answer("deny", remember="project")
    first.end(tree="a")
    stage.do(policy.add_rule, stage.project, "allow", "git push origin")

    second, denied = stage.launch(), ("deny", "project rule: deny git push")
    assert second.ask("npm test -- -t a").decision[0] == "allow"
    assert second.ask("npm test && env git push origin").decision == denied
    assert second.do(policy.change_mode, "hands-off").ask("git push").decision == denied


def test_a_rule_that_is_removed_decides_nothing(stage):
    rule, run = stage.do(policy.add_rule, stage.project, "deny", "make"), stage.launch()
    assert run.ask("make a").decision[0] == "deny"
    stage.do(policy.remove_rule, stage.project, rule)
    assert run.ask("make b").decision is None
    with refused("rule_not_found"):
        stage.do(policy.remove_rule, stage.project, rule)


def test_nothing_is_remembered_that_an_ask_rule_would_overrule(stage):
    stage.do(policy.add_rule, stage.project, "ask", "npm test")
    request = (run := stage.launch()).ask("npm test", options=(ONCE, ALWAYS, NEVER))
    for remember in ("conversation", "project"):
        with refused("not_grantable"):
            request.answer("once", remember=remember)
    assert "this once" in request.answer("always")
    assert run.state.policy.grants == {}


def test_an_agent_that_can_only_be_told_always_gets_no_grant_that_could_not_be_revoked(stage):
    request = (run := stage.launch(mode="hands-off")).ask("ls", options=(ALWAYS, NEVER))
    assert "may not ask" in request.answer("always")
    assert (request.state.sent, run.state.policy.grants) == (ALWAYS, {})
