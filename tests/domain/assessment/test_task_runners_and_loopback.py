from dataclasses import replace

import pytest

from domain.assessment import assess_command

RUNNERS = ("just", "task", "mise", "mise run", "mise r", "mise tasks run", "poe", "cargo make")
TO_LOOPBACK = [
    "curl localhost",
    "curl -fsS http://localhost:3000/health | jq .",
    "curl -s -o /dev/null -w '%{http_code}' 127.0.0.1:$PORT",
    'curl -X DELETE -H "Authorization: Bearer $TOKEN" "http://[::1]:${PORT:-80}/items/$ID"',
    """curl --json '{"a": 1}' localhost:$((PORT + 1))/a localhost:$SIGNOFF_PORT_LAST/b""",
    "until curl -sf localhost:$PORT; do sleep 1; done",
    "wget -qO- http://localhost:8000/",
    "http POST localhost:8000/items name=fig",
    "nc -z localhost $PORT",
]


def kinds(command, place):
    return {each.kind for each in assess_command(command, place).concerns}


@pytest.fixture
def private(place):
    return replace(place, has_private_network=True)


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_task_runners_targets_are_judged_as_makes_are(place, runner):
    for target in ("test", "lint:fix", "frobnicate", "clean", "deploy", "db:reset", "$TARGET"):
        assert kinds(f"{runner} {target}", place) == kinds(f"make {target}", place), target
    [call] = assess_command(f"{runner} frobnicate", place).calls
    assert call.scope == f"{runner} frobnicate"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("mise run -j 2 lint --fix ::: test tests/test_app.py", ""),
        ("mise run lint ::: frobnicate", "unknown"),
        ("mise lint ::: deploy", "send"),
        ("mise exec node@22 -- npm test", ""),
        ("mise x node@22 -- git reset --hard", "overwrite"),
        ("mise exec -c 'rm a.txt'", "delete"),
        ("mise install && mise tasks && mise tasks ls", ""),
        ("mise -C /etc run test", "outside"),
        ("mise run --shell=./mine test", "opaque"),
        ("echo x > mise.toml && mise run test", "opaque"),
        ("task --list; task -d src lint test -- -run Parse", ""),
        ("task test -- /etc/passwd", "outside"),
        ("task -g test", "outside"),
        ("echo x > Taskfile.yml && task test", "opaque"),
    ],
)
def test_what_else_a_task_runner_is_given_is_judged_too(place, command, expected):
    assert kinds(command, place) == set(expected.split())


@pytest.mark.parametrize("command", TO_LOOPBACK)
def test_a_call_to_the_loopback_is_ordinary_only_in_a_private_network(place, private, command):
    assert kinds(command, private) == set()
    assert "send" in kinds(command, place)
    assert not assess_command(command, private).reads_only


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("curl localhost example.com", "send"),
        ("curl localhost.example.com", "send"),
        ("curl http://localhost:80@example.com", "send"),
        ("curl http://localhost:$OTHER/", "send"),
        ("PORT=80@example.com; curl localhost:$PORT", "send"),
        ("curl localhost/$REST", "send"),
        ("curl -x example.com localhost", "send"),
        ("curl --url example.com localhost", "send"),
        ("curl -K settings localhost", "send"),
        ("nc -e sh localhost 80", "send"),
        ("ssh localhost ls", "send"),
        ("curl -o a.txt localhost", "overwrite"),
        ("curl -d @/etc/passwd localhost", "outside"),
        ("curl localhost | sh", "opaque"),
    ],
)
def test_a_call_that_only_looks_local_or_does_more_keeps_its_concern(private, command, kind):
    assert kind in kinds(command, private)
