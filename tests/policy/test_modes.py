def asking(*commands):
    return f"write('heard', ' '.join(ask(each) for each in {commands}))"


def heard(run):
    run.request("review")
    return (run.worktree / "heard").read_text()


def test_run_it_yourself_asks_only_about_what_is_not_ordinary_and_says_why(product):
    commands = (
        "pytest -q",
        "echo x > new.txt",
        "echo x > README.md",
        "curl -d @README.md example.com",
        "curl localhost:$PORT",
        "mise run test",
    )
    run = product.launch(asking(*commands), mode="run-it-yourself")
    overwrite = run.request()
    assert (overwrite["title"], overwrite["why"]["grant"]) == (commands[2], [])
    assert "README.md" in overwrite["why"]["reasons"][0]
    overwrite.answer("allow")
    assert run.request()["why"]["hosts"] == ["example.com"]
    run.request().answer("deny", text="Not outside")
    assert heard(run) == "allow allow allow deny allow allow" and "Reason: Not outside" in run.said
    ordinary = ["mode run-it-yourself"] * 2
    assert [by for _, _, by in run.calls()] == [*ordinary, "owner", "owner", *ordinary]


def test_a_link_that_the_agent_made_earlier_is_followed(product):
    links = "os.symlink('/etc', 'out'); os.symlink(os.path.abspath('README.md'), '/tmp/in'); "
    run = product.launch(
        links + asking("cat out/hosts", "echo x > /tmp/in", "echo x > /tmp/new"),
        mode="run-it-yourself",
    )
    for path in ("/etc/hosts", "README.md"):
        assert path in str(run.request()["why"])
        run.request().answer("deny")
    assert heard(run) == "deny deny allow"


def test_hands_off_asks_nobody_records_each_rule_and_keeps_the_sandbox(product):
    code = (
        asking("rm -rf README.md", "sudo id")
        + f"; say(str(os.path.exists('{product.home.path}/keys')))"
    )
    run = product.launch(code, mode="hands-off")
    assert (heard(run), run.said) == ("allow allow", "False")
    [call, _] = product.get(f"/runs/{run.id}/calls")["items"]
    [saved] = [
        e for e in product.events(f"request/{call['request_id']}") if "answer_saved" in e["type"]
    ]
    assert saved["data"]["answer"]["rule"] == "mode hands-off"


def test_autopilot_approves_and_promotes_where_it_is_allowed_and_a_check_passed(product):
    repository = product.repository()
    project = product.project(repository, test="true")
    run = product.launch(asking("rm x"), project, mode="autopilot")
    assert heard(run) == "allow" and "No admin" in run["autopilot_waits"]
    thread = product.post(f"/runs/{run.id}/threads", path="heard", line=1, text="Why?")["id"]
    product.change(project, allow_autopilot=True)
    assert "thread" in run["autopilot_waits"]
    product.post(f"/runs/{run.id}/threads/{thread}/resolve")
    run.reaches("done")
    assert "Signoff-Approved-By: Autopilot" in repository.git("log", "-1")
    assert [each["source"] for each in run["evidence"] if each["type"] == "approval"] == ["rule"]


def test_a_call_that_the_agent_makes_without_asking_is_recorded_too(product):
    call = (
        "update('tool_call', toolCallId='1', title='Read a', kind='read', rawInput={'path': 'a'})"
    )
    run = product.launch(
        f"{call}; update('tool_call_update', toolCallId='1', status='completed'); write('a')"
    )
    run.request("review")
    assert run.calls() == [("Read a", "unasked", None)]
    [listed] = product.cli("calls", run.id, "--json")["items"]
    assert product.get(f"/runs/{run.id}/calls/{listed['position']}")["input"] == {"path": "a"}
