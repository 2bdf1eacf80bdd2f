from tests.policy.test_modes import asking, heard
from tests.rig.people import refusal

ALWAYS = [("once", "allow_once"), ("always", "allow_always"), ("no", "reject_once")]


def test_a_grant_covers_that_subcommand_through_rework_until_it_is_revoked(product):
    run = product.launch(asking("git status", "git status -s", "git log", "git status > README.md"))
    run.request().answer("allow", remember="conversation")
    assert run.request()["title"] == "git log"
    run.request().answer("allow")
    refused = run.request().try_answer("allow", remember="conversation")
    assert (refused.status_code, run.request()["state"]) == (422, "open")
    run.request().answer("deny")
    run.request("review").answer("rework")
    assert run.request()["title"] == "git log"
    assert [by for _, _, by in run.calls()].count("grant: git status") == 3
    assert product.cli("grants", run.id, "--revoke", "git status") == "No grants.\n"
    for _ in range(2):
        run.request().answer("allow")
    run.request("review").answer("rework")
    assert run.request()["title"] == "git status"
    run.do("stop")


def test_an_agents_own_always_becomes_a_grant_and_the_agent_hears_once(product):
    commands = ("find . -name a", "find . -name b", "find . -delete", "find . -delete")
    run = product.launch(f"write('heard', ' '.join(ask(c, options={ALWAYS}) for c in {commands}))")
    run.request().answer("always")
    assert "this once" in run.request().try_answer("always").json()["warning"]
    run.request().answer("no")
    assert heard(run) == "once once once no"
    assert run["grants"] == [{"scope": "find", "by": "owner"}]


def test_a_grant_also_answers_what_is_already_open(product):
    run = product.launch(
        "waits = [begin_asking(f'ls {n}') for n in 'ab']; write('heard', str([w() for w in waits]))"
    )
    run.wait(lambda: len(run["requests"]) == 2)
    run.request().answer("allow", remember="conversation")
    assert heard(run) == "['allow', 'allow']"


def test_rules_come_from_cards_serve_later_runs_and_deny_wins(product):
    project = product.project()
    first = product.launch(asking("npm test", "git -C . push origin"), project)
    first.request().answer("allow", remember="project")
    first.request().answer("deny", remember="project")
    first.request("review")
    product.cli("policy", "add", "allow", "git push origin", "-p", project)
    commands = ("npm test -- -t a", "npm test && env git push origin")
    second = product.launch(asking(*commands), project)
    assert heard(second) == "allow deny" and "rule of the project" in second.said
    assert second.calls()[1] == (commands[1], "denied", "project rule: deny git push")
    assert second.transcript("decision") == [
        f"Denied by project rule: deny git push: {commands[1]}"
    ]
    assert first.transcript("decision")[-1] == "Denied by owner: git -C . push origin"
    assert heard(product.launch(asking("git push"), project, mode="hands-off")) == "deny"
    explained = product.cli("policy", "explain", "git push", "-p", project, "--json")
    assert {each["effect"] for each in explained["verdicts"].values()} == {"deny"}


def test_a_rule_with_a_star_decides_calls_and_can_be_tried(product):
    project = product.project()
    for rule in (("deny", "git push *"), ("allow", "rm *.log")):
        product.cli("policy", "add", *rule, "-p", project)
    code = "write('a.log'); write('b.log'); " + asking("git push origin main", "rm *.log")
    assert heard(product.launch(code, project)) == "deny allow"
    for command, effect in (("git push", "deny"), ("rm a.log", "allow"), ("rm a.py", "ask")):
        tried = product.get(f"/projects/{project}/verdicts", command=command)
        explained = product.cli("policy", "explain", command, "-p", project, "--json")
        assert [each["verdicts"]["work-along"]["effect"] for each in (tried, explained)] == [
            effect
        ] * 2
    useless = {"effect": "deny", "command": "edit *.lock"}
    assert refusal(product.http.post(f"/projects/{project}/rules", json=useless)) == (
        422,
        "invalid_rule",
    )


def test_nothing_is_remembered_that_an_ask_rule_would_overrule(product):
    project = product.project()
    product.cli("policy", "add", "ask", "npm test", "-p", project)
    run = product.launch(f"ask('npm test', options={ALWAYS})", project)
    for remember in ("conversation", "project"):
        assert refusal(run.request().try_answer("once", remember=remember)) == (
            422,
            "not_grantable",
        )
    assert "this once" in run.request().try_answer("always").json()["warning"]
    assert run["grants"] == []
    run.do("stop")


def test_an_agent_that_can_only_be_told_always_gets_no_grant_that_could_not_be_revoked(product):
    run = product.launch(f"write('heard', ask('ls', options={ALWAYS[1:]}))", mode="hands-off")
    assert "may not ask" in run.request().try_answer("always").json()["warning"]
    assert (heard(run), run["grants"]) == ("always", [])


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
