import json

from tests.rig.flows import agent, command, launch, source

FLOW = source(
    command(
        "run",
        'bash "$SIGNOFF_FLOW_DIR/scripts/make.sh"; ! touch "$SIGNOFF_FLOW_DIR/scripts/lib.sh"',
        "skilled",
    ),
    agent("skilled", "write('skill', (Path.home() / '.claude/skills/tidy/SKILL.md').read_text())"),
)
PACKAGE = {
    "flows/own/flow.yaml": FLOW,
    "scripts/make.sh": 'source "$(dirname "$0")/lib.sh"',
    "scripts/lib.sh": "echo one > made",
    "scripts/.env": "private",
    "skills/tidy/SKILL.md": "Be tidy",
    "unrelated.txt": "x",
}


def test_a_package_is_pinned_by_content_until_it_is_trusted_again(product):
    package, project = product.repository(PACKAGE), product.project()
    first = product.cli("flow", "add", package.path.as_uri() + "#main", "-p", project, "--json")
    assert product.cli("flow", "check", package.path, "--json")["revision"] == first["revision"]
    package.write({"scripts/lib.sh": "echo two > made"})
    run = product.launch("", project, flow="own").reaches("review")
    assert [(run.worktree / name).read_text() for name in ("made", "skill")] == ["one\n", "Be tidy"]
    pinned = product.get(f"/runs/{run.id}/pinned")["files"]
    assert set(pinned) == {"flow.yaml", "scripts/make.sh", "scripts/lib.sh", "skills/tidy/SKILL.md"}

    second = product.cli("flow", "add", package.path, "-p", project, "--json")
    assert second["revision"] != first["revision"] == run["flow_revision"]
    assert (
        product.launch("", project, flow="own").reaches("review").worktree / "made"
    ).read_text() == "two\n"


def test_a_run_never_sees_a_later_change_to_the_projects_defaults(product):
    project = product.project(test="true")
    run = product.launch("ask('wait'); write('a')", project)
    request = run.request()
    product.cli("project", "set", "-p", project, "--test", "false")
    request.answer("allow")
    run.approve().promote()


def test_an_unmet_requirement_is_named_with_its_hint_before_any_agent_starts(product):
    needs = [{"name": "cobol", "probe": "command -v no-such-tool", "hint": "Install it."}]
    run = launch(product, agent("work", ""), requirements=needs).reaches("failed")
    assert run["problem"]["message"] == "The Flow requires cobol. Install it."
    assert run.transcript("prompt") == []


def test_a_strict_restriction_is_enforced_or_refuses_the_launch(product):
    reader = agent(
        "read",
        "say(str(os.access('.', os.W_OK)))",
        settings={"workspaceAccess": "read", "enforcement": "strict"},
    )
    assert launch(product, reader).reaches("review").said == "False"
    project = product.project(
        flow=source(agent("work", "", settings={"tools": ["Read"], "enforcement": "strict"}))
    )
    refusal = product.http.post(
        f"/projects/{project}/tasks", json={"title": "x", "launch": True}
    ).json()
    assert refusal["code"] == "not_enforceable" and "tools of work" in refusal["detail"]


def test_only_allow_listed_variables_reach_a_template(product):
    run = launch(
        product,
        command("a", "echo {{ env.PATH ?? 'hidden' }} > seen", "b"),
        command("b", "echo {{ env.HOME }}"),
    )
    assert run.reaches("failed")["problem"]["code"] == "value_missing"
    assert (run.worktree / "seen").read_text() == "hidden\n"


def test_runs_at_work_have_ports_of_their_own(product):
    code = "say(os.path.expandvars('[$SIGNOFF_PORT_FIRST, $SIGNOFF_PORT_LAST]')); ask('wait')"
    runs = [product.launch(code) for _ in range(3)]
    assert all(run.request() for run in runs)
    ports = [
        port
        for run in runs
        for first, last in [json.loads(run.said)]
        for port in range(first, last + 1)
    ]
    assert len(set(ports)) == 60


def test_the_plan_first_flow_plans_without_writing_and_then_builds(product):
    code = "say('# The plan') if not os.access('.', os.W_OK) else write('a')"
    run = product.launch(code, product.project(test="test -e a"), flow="plan-first")
    assert run.request("review")["document"] == "# The plan"
    run.request("review").answer("approve")
    run.approve().promote()
    assert "# The plan" in run.transcript("prompt")[1]


def test_the_test_first_flow_sees_the_test_fail_before_the_fix(product):
    code = "write(next(name for name in ('noise', 'test', 'fix') if not os.path.exists(name)))"
    run = product.launch(code, product.project(test="test ! -e test -o -e fix"), flow="test-first")
    run.approve().promote()
    assert "none of them shows the bug" in run.transcript("prompt")[1]
    untested = product.launch(code, flow="test-first").reaches("failed")
    assert "signoff project set --test" in untested["problem"]["message"]
