import pytest

from domain.assessment import Place, assess_command
from domain.policy.rules import rule_for, rules_for
from domain.policy.verdict import grantable, judge


def assessed(command):
    return assess_command(command, Place("/work"))


def rule(text):
    effect, _, command = text.partition(" ")
    [call] = assessed(command).calls
    return rule_for(effect, call, call.words)


@pytest.mark.parametrize(
    ("command", "mode", "rules", "effect"),
    [
        ("ls", "work-along", [], "ask"),
        ("A=1", "work-along", ["allow ls"], "ask"),
        ("ls -l", "work-along", ["allow ls"], "allow"),
        ("ls; pwd", "work-along", ["allow ls"], "ask"),
        ("ls > a", "work-along", ["allow ls"], "ask"),
        ("ls /etc", "work-along", ["allow ls"], "ask"),
        ("find . -delete", "run-it-yourself", ["allow find"], "ask"),
        ("frobnicate --all && ls", "run-it-yourself", ["allow frobnicate"], "allow"),
        ("rm a.log", "run-it-yourself", ["allow rm a.log"], "allow"),
        ("rm a.log src", "run-it-yourself", ["allow rm a.log"], "ask"),
        ("git push --force", "run-it-yourself", ["allow git push"], "ask"),
        ("npm test", "run-it-yourself", ["ask npm", "allow npm test"], "ask"),
        ("npm test", "hands-off", ["ask npm"], "deny"),
        ("npm test", "work-along", ["deny npm test", "ask npm", "allow npm"], "deny"),
        ("sh -c 'xargs /bin/rm'", "hands-off", ["deny rm"], "deny"),
        ("git push origin --force", "hands-off", ["deny git push --force"], "deny"),
        ("git push origin", "hands-off", ["deny git push --force"], "allow"),
        ("git stash push", "hands-off", ["deny git push"], "allow"),
        ("git push; ((", "hands-off", ["deny git push"], "deny"),
    ],
)
def test_verdicts(command, mode, rules, effect):
    assert judge(assessed(command), mode, [rule(each) for each in rules], ()).effect == effect


@pytest.mark.parametrize(
    "command", ["rm a", "git push", "python -c 'x'", "eval $X", "cat ~/a", "ls > a"]
)
def test_no_grant_covers_a_destructive_action(command):
    found = assessed(command)
    scopes = [call.scope for call in found.calls]
    assert (grantable(found), judge(found, "work-along", [], scopes).effect) == ((), "ask")


def test_a_card_makes_rules_only_for_what_it_asked_about_and_none_for_what_cannot_be_judged():
    assert [each.command for each in rules_for("deny", assessed("cd src && git push x"))] == [
        "git push"
    ]
    assert [each.command for each in rules_for("allow", assessed("ls && rm a"))] == ["rm a"]
    assert (
        rules_for("allow", assessed("python -c 'x'")) == rules_for("allow", assessed("rm $A")) == []
    )
