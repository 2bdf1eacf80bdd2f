import pytest

from domain.action import Action
from domain.assessment import Place, assess, assess_command
from domain.policy.rule_syntax import parse_rule
from domain.policy.rules import rules_for
from domain.policy.verdict import grantable, judge


def assessed(command):
    return assess_command(command, Place("/work"))


def rule(text):
    effect, _, command = text.partition(" ")
    return parse_rule(effect, command)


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
        (f"git commit {'a.py ' * 200}-n", "run-it-yourself", ["deny git commit -n"], "deny"),
        (f"cat {'a.py ' * 2000}a.pem", "run-it-yourself", ["deny cat a.pem"], "ask"),
        (f"cat {'a.py ' * 2000}a.pem", "hands-off", ["deny cat a.pem"], "deny"),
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


def tool(kind, tree="/work", **input):
    return assess(Action(kind=kind, title="", input=input), Place(tree))


def allows(rules, found):
    return judge(found, "work-along", rules, ()).effect == "allow"


@pytest.mark.parametrize(
    ("kind", "key", "target", "other", "shown"),
    [
        ("edit", "path", "{}/a.txt", "{}/.git/config", "edit on a.txt"),
        ("delete", "path", "{}/a.txt", "{}/b.txt", "delete on a.txt"),
        ("read", "path", "/etc/hosts", "/etc/passwd", "read on /etc/hosts"),
        ("read", "path", "/etc/hosts", "{}/a.txt", "read on /etc/hosts"),
        ("fetch", "url", "https://a.example/x", "https://b.example/x", "fetch on a.example"),
    ],
)
def test_a_tools_rule_holds_in_other_runs_but_only_for_its_target(kind, key, target, other, shown):
    def used(tree, value):
        return tool(kind, tree, **{key: value.format(tree)})

    rules = rules_for("allow", used("/one", target))
    assert [each.command for each in rules] == [shown]
    assert allows(rules, used("/two", target))
    assert not allows(rules, used("/two", other))


def test_no_rule_allows_what_it_cannot_be_bound_to():
    assert rules_for("allow", tool("search", type="webSearch")) == []
    assert rules_for("allow", assessed("git clean" + " -f" * 2000)) == []


@pytest.mark.parametrize(
    ("command", "elsewhere", "shown"),
    [
        ("cd build && git clean -fdx", "git clean -fdx", "git clean -fdx in build"),
        ("git -C build clean -fdx", "git clean -fdx", "git clean -fdx in build"),
        ("cd build && rm -rf .", "rm -rf .", "rm -rf . in build"),
        ("rm -rf build", "cd src && rm -rf build", "rm -rf build"),
    ],
)
def test_a_destructive_command_is_allowed_only_in_its_folder(command, elsewhere, shown):
    rules = rules_for("allow", assessed(command))
    assert [each.command for each in rules] == [shown]
    in_another_run = assess_command(command, Place("/other"))
    assert judge(in_another_run, "run-it-yourself", rules, ()).effect == "allow"
    assert judge(assessed(elsewhere), "run-it-yourself", rules, ()).effect == "ask"


@pytest.mark.parametrize(
    ("denied", "caught", "spared"),
    [
        (
            "git push --force",
            "git push -f, git push -uf o, git push o +main, git push --force-with-lease=main",
            "git push -u o main, git push --follow-tags",
        ),
        ("git push --force-with-lease", "git push --force-with-lease", "git push --force"),
        ("git push origin main", "git push origin +main", "git push origin next"),
        ("npm install", "npm i, npm add x", "npm test, npm run install"),
        (
            "pip install",
            "pip3 install x, python -m pip install x, python3 -m pip install, uv pip install x",
            "pip show install, python -m pip list",
        ),
        ("uv pip install", "uv pip install x", "pip install x"),
        ("python", "python3 -m pip list", "pip list"),
        ("rm -rf", "rm -fr a, rm -r -f a, rm a -Rfv, rm --force --recursive a", "rm -r a"),
        ("find -delete", "find . -delete", "find . -depth -ls"),
        ("make deploy", "make -j4 build deploy", "make build"),
    ],
)
def test_a_rule_that_denies_knows_everyday_spellings(denied, caught, spared):
    def is_denied(command):
        return judge(assessed(command), "hands-off", [rule(f"deny {denied}")], ()).effect == "deny"

    assert [each for each in caught.split(", ") if not is_denied(each)] == []
    assert [each for each in spared.split(", ") if is_denied(each)] == []


@pytest.mark.parametrize(
    ("granted", "other"), [("npm run build", "npm run db:seed"), ("make -j4 test", "make frob")]
)
def test_a_grant_or_a_cards_rule_covers_only_its_script_or_target(granted, other):
    grants, rules = grantable(assessed(granted)), rules_for("allow", assessed(granted))
    assert judge(assessed(granted), "work-along", [], grants).effect == "allow"
    assert allows(rules, assessed(granted))
    assert judge(assessed(other), "work-along", rules, grants).effect == "ask"
