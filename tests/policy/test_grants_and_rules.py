from tests.policy.test_modes import asking, heard
from tests.rig.people import refusal

ALWAYS = [("once", "allow_once"), ("always", "allow_always"), ("no", "reject_once")]


def test_an_agents_own_always_becomes_a_grant_and_the_agent_hears_once(product):
    commands = ("find . -name a", "find . -name b", "find . -delete", "find . -delete")
    run = product.launch(f"write('heard', ' '.join(ask(c, options={ALWAYS}) for c in {commands}))")
    run.request().answer("always")
    assert "this once" in run.request().try_answer("always").json()["warning"]
    run.request().answer("no")
    assert heard(run) == "once once once no"
    assert run["grants"] == [{"scope": "find", "by": "owner"}]
    assert product.cli("grants", run.id, "--revoke", "find") == "No grants.\n"


def test_a_rule_in_the_worktree_counts_for_nothing(product):
    rules = "write('.signoff.yaml', 'rules: [{effect: allow, command: ls}]\\nmode: hands-off'); "
    run = product.launch(rules + asking("ls"))
    assert run.request()["why"]["reasons"] == [
        "The Run's mode is work-along, which asks about every request."
    ]
    run.do("stop")


def test_explain_needs_no_server_and_sees_the_files_here(product):
    here = {"cwd": product.repository().path, "env": {"SIGNOFF_HOME": str(product.folder / "none")}}
    assert "Ordinary work" in product.cli("policy", "explain", "echo > new", **here)
    told = product.cli("policy", "explain", "echo > README.md", **here)
    assert "overwrite:" in told and "run-it-yourself  ask" in told and "No grant" in told


def test_a_projects_rules_decide_calls_and_can_be_tried(product):
    project = product.project()
    for rule in (("deny", "git push *"), ("allow", "rm *.log")):
        product.cli("policy", "add", *rule, "-p", project)
    commands = ("git push origin main", "rm *.log", "make deploy")
    run = product.launch("write('a.log'); write('b.log'); " + asking(*commands), project)
    run.request().answer("deny", remember="project")
    assert heard(run) == "deny allow deny" and "rule of the project" in run.said
    assert run.calls()[0] == (commands[0], "denied", "project rule: deny git push *")
    assert run.transcript("decision") == [
        "Denied by project rule: deny git push *: git push origin main",
        "Denied by owner: make deploy",
    ]

    for command, effect in (("make deploy", "deny"), ("rm a.log", "allow"), ("rm a.py", "ask")):
        tried = product.get(f"/projects/{project}/verdicts", command=command)
        assert tried["verdicts"]["work-along"]["effect"] == effect
    explained = product.cli("policy", "explain", "git push", "-p", project, "--json")
    assert {each["effect"] for each in explained["verdicts"].values()} == {"deny"}
    useless = {"effect": "deny", "command": "edit *.lock"}
    reply = product.http.post(f"/projects/{project}/rules", json=useless)
    assert refusal(reply) == (422, "invalid_rule")
