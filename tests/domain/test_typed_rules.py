"""Rules as people type them: with `*`, and with mistakes."""

import pytest

from domain.action import Action
from domain.assessment import Place, assess, assess_command
from domain.policy.rule_syntax import parse_rule
from domain.policy.rules import Rule, rules_for
from domain.policy.verdict import judge
from domain.refusals import Invalid

PLACE = Place("/work")


def matched(rules, commands):
    """Those that the rules decide, where the mode alone would ask."""
    verdicts = {c: judge(assess_command(c, PLACE), "work-along", rules, ()) for c in commands}
    return [command for command, each in verdicts.items() if each.rule.startswith("project rule")]


@pytest.mark.parametrize("effect", ["deny", "ask"])
@pytest.mark.parametrize(
    ("text", "caught", "spared"),
    [
        ("git push *", "git push, git push o main, ls && git -C . push -f", "git stash push"),
        ("git push '*'", "git push, git push o main", "git pull"),
        ("git push*", "git push, git push o main", "git pull"),
        ("git *", "git status, git, sh -c 'git log'", "gitk, ls git"),
        ("git * --force", "git push --force, git push o -f, git clean --force", "git push o"),
        ("git * -f", "git push -f, git push o --force", "git push o"),
        ("git * main", "git push o main, git checkout main -q", "git push o mainly"),
        ("git push * main", "git push o main, git push -u o +main", "git push o next"),
        ("git push --force*", "git push o --force-with-lease, git push -f", "git push o"),
        ("git push *--force*", "git push --force, git push o --force-with-lease", "git push o"),
        ("git push origin release/*", "git push -u origin release/1/a", "git push origin main"),
        ("rm -rf *", "rm -rf a, rm -fr a b, rm -rf *", "rm a"),
        ("rm -rf*", "rm -fr a, rm -rfv a", "rm a"),
        ("rm -rf /*", "rm -rf /etc, rm -r -f /", "rm -rf build"),
        ("cat *.pem", "cat a.pem, cat -n b keys/a.pem", "cat a.pem.txt"),
        ("cat .env*", "cat .env, cat ./.env.local", "cat a.env"),
        ("npm run db:*", "npm run db:seed, npm run-script db:drop", "npm run build"),
        (
            "curl https://a.example/?q=*",
            "curl https://a.example/?q=1",
            "curl https://a.example/xq=",
        ),
        ("terraform*", "terraform apply, terraform-docs", "tofu apply"),
        ("sudo *", "sudo ls, sudo", "ls"),
        ("sudo rm *", "sudo rm -rf a", "sudo ls, rm a"),
        ("npx *", "npx jest, npx -y frob", "npm test"),
        ("python -c *", "python -c 'x', python3 -c 'y'", "python a.py"),
        ("eval *", "eval ls", "ls"),
        ("pip install *", "python -m pip install a", "pip list"),
        ("* --no-verify", "git commit -m a --no-verify, frob --no-verify", "git commit"),
        ("*secret*", "cat my-secrets.txt, secrets", "cat a"),
        ("**", "ls, git status", "A=1"),
    ],
)
def test_a_star_in_a_rule_that_holds_calls_back(effect, text, caught, spared):
    commands = f"{caught}, {spared}".split(", ")
    assert matched([parse_rule(effect, text)], commands) == caught.split(", ")


@pytest.mark.parametrize(
    ("text", "allowed", "asked"),
    [
        ("npm test *", "npm test, npm test -- -t a", "npm install, npm test && ls"),
        ("npm run *", "npm run build, npm run frob", "npm run deploy, npm install"),
        ("npm run test:*", "npm run test:unit -- -q", "npm run build"),
        ("git *", "git status, git commit -m a", "git push, git reset --hard, git clean -f"),
        ("git push * a/*", "git push o a/b", "git push -f o a/b, git push o main a/b"),
        ("git * --stat", "git log -3 --stat, git diff --stat", "git log"),
        ("*", "ls, frob a", "rm a, cat /etc/passwd, ls > a, eval $A"),
        ("python *", "python a.py", "python -c 'x', python /opt/a.py"),
        ("python scripts/*", "python scripts/a.py b", "python a.py, python scripts/../a.py"),
        ("git push *", "git push, git push -u origin main", "git push $A, git -C /etc push"),
        ("git push*", "git push, git push origin", "git pull"),
        ("git reset --hard*", "git reset --hard, git reset --hard main", "git reset"),
        ("cp *", "cp a b", "cp a /etc/b"),
        ("cd *", "cd src", "cd, cd /etc"),
        ("sed *", "sed -n 1p a", "sed -n 1p /etc/passwd"),
        (
            "git push origin feature/*",
            "git push origin feature/a",
            "git push origin feature/a main, git push origin feature/a:main, git push origin",
        ),
        ("rm *.log", "rm a.log, rm a.log b/c.log", "rm a.log src, rm src a.log, rm /var/a.log"),
        (
            "rm -rf build/*",
            "rm -rf build/a build/b",
            "rm -rf build/../src, rm -rf build/a /, cd src && rm -rf build/a, rm -rf build/$A",
        ),
        ("curl *", "curl -s https://a.example", "curl https://a.example > a.py"),
        ("curl https://*.a.example/*", "curl https://b.a.example/c", "curl https://b/.a.example/"),
    ],
)
def test_a_star_in_a_rule_that_allows(text, allowed, asked):
    commands = f"{allowed}, {asked}".split(", ")
    assert matched([parse_rule("allow", text)], commands) == allowed.split(", ")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("deny git push:*", "Write `git push \\*`"),
        ("allow rm:*", "Write `rm \\*`"),
        ("deny Bash(git push *)", "one program"),
        ("deny Bash", "No call has the name"),
        ("deny git push && ls", "one program"),
        ("deny git {push,pull}", "one program"),
        ("deny git push ...", "one program"),
        ("deny git push $REMOTE", "variable"),
        ("deny --force", "one program"),
        ("deny git push 'a", "one program"),
        ("deny edit *.lock", "no path or host"),
        ("ask fetch example.com", "no path or host"),
        ("allow fetch *", "destructive"),
        ("deny xargs", "looks through"),
        ("deny sh -c *", "looks through"),
        ("deny git -c *", "looks through"),
        ("allow env *", "looks through"),
        ("allow timeout 5 py*", "looks through"),
        ("allow python -c *", "cannot be judged"),
    ],
)
def test_a_rule_that_would_match_nothing_is_refused_with_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        parse_rule(*text.split(" ", 1))


def test_a_star_matches_the_names_of_tools():
    found = assess(Action(kind="other", title="mcp__jira__create", input={"a": 1}), PLACE)
    effects = [
        judge(found, "hands-off", [parse_rule("deny", each)], ()).effect
        for each in ("mcp__jira__*", "mcp__wiki__*")
    ]
    assert effects == ["deny", "allow"]


def test_a_stored_rule_keeps_its_id_and_only_one_that_allows_keeps_a_literal_star():
    allow = Rule.model_validate({"effect": "allow", "words": ["git", "add", "*"]})
    deny = Rule.model_validate({"effect": "deny", "words": ["git", "push", "*"]})
    assert (allow.id, deny.id) == ("b1296de7", "65298af2")
    commands = ["git add '*'", "git add a", "git push a"]
    assert matched([allow, deny], commands) == ["git add '*'", "git push a"]
    assert parse_rule("allow", "git add *").id != allow.id


def test_a_star_that_an_agent_wrote_is_no_wildcard_in_a_cards_rule():
    commands = ["find . -name '*.pyc' -delete", "find . -name main.pyc -delete"]
    assert matched(rules_for("allow", assess_command(commands[0], PLACE)), commands) == commands[:1]


@pytest.mark.parametrize(
    ("shown", "alike", "other"),
    [
        ("make", "make -j4", "make frob"),
        ("make test", "make -k test", "make test frob"),
        ("yarn", "yarn --silent", "yarn frob"),
        ("python --version", "python -V", "python a.py"),
    ],
)
def test_a_cards_rule_allows_no_further_target_or_script(shown, alike, other):
    rules = rules_for("allow", assess_command(shown, PLACE))
    assert matched(rules, [shown, alike, other]) == [shown, alike]


def test_a_rule_for_one_overwritten_file_covers_no_other_edit_of_a_patch():
    def patch(*headers):
        text = "\n".join(f"*** {each}" for each in headers)
        return assess(Action(kind="edit", title="", input={"patch": text}), PLACE)

    alone, mixed = patch("Add File: a.txt"), patch("Add File: a.txt", "Update File: b.py")
    rules = rules_for("allow", alone)
    assert judge(alone, "work-along", rules, ()).effect == "allow"
    assert judge(mixed, "work-along", rules, ()).effect == "ask"
    assert judge(mixed, "work-along", rules, ["edit"]).effect == "allow"
    assert judge(mixed, "run-it-yourself", rules, ()).effect == "allow"
