import json

import pytest

from tests.rig.flows import agent, body, command, human, launch, loop, node, produces, replies

TRIAGE = {
    "fields": [{"name": "size", "type": "enum", "options": ["small", "large"], "required": True}]
}
FORM = {
    "fields": [
        {"name": "name", "type": "string", "required": True, "options": ["a", "b"]},
        {"name": "count", "type": "number", "default": 2},
        {"name": "owner", "type": "object", "fields": [{"name": "on_call", "type": "boolean"}]},
    ]
}


def result(**keys):
    return {"result": {"schema": "./triage.json", "required": True, **keys}}


def test_a_form_is_checked_stored_and_read_by_later_nodes(product):
    use = "echo {{ steps.ask.vars.name }} {{ steps.ask.vars.count }}"
    use += " {{ steps.ask.vars.owner.on_call }} > out"
    ask = node("ask", "form", "use", settings={"form_schema": "./form.json"})
    run = launch(product, ask, command("use", use), files={"form.json": FORM})
    form = run.request("form")
    refused = form.try_answer("submit", values={"count": "3", "owner": {"on_call": 1}, "x": 1})
    assert refused.status_code == 422
    assert refused.json()["errors"].keys() == {"name", "count", "owner.on_call", "x"}
    assert form["state"] == "open"
    product.cli(
        "answer", form.id, "submit", "--value", "name=own", "--value", 'owner={"on_call": true}'
    )
    assert form.try_answer("submit", values={"name": "other"}).status_code == 409
    assert (run.reaches("review").worktree / "out").read_text() == "own 2 true\n"
    assert json.loads(body(run, "ask")) == {"name": "own", "count": 2, "owner": {"on_call": True}}


def test_the_last_block_of_an_agent_decides_the_route_and_is_the_runs_result(product):
    code = (
        replies({"size": "small"})
        + "; say('\\n'); "
        + replies({"size": "large"}).replace("signoff:", "maister:")
    )
    routes = {"small": "a", "large": "b"}
    triage = agent("triage", code, routes, output=result(), decide={"from": "output.size"})
    export = {"export": {"from": ["triage"]}}
    run = launch(
        product,
        triage,
        command("a", "touch a"),
        command("b", "touch b"),
        files={"triage.json": TRIAGE},
        result=export,
    )
    assert [path.name for path in run.reaches("review").worktree.glob("?")] == ["b"]
    assert run["result"] == {"size": "large"}


def test_a_command_gives_its_result_in_a_file(product):
    give = command(
        "give", """echo '{"size": "small"}' > "$MAISTER_OUTPUT_FILE" """, "use", output=result()
    )
    run = launch(
        product,
        give,
        command("use", "touch {{ steps.give.vars.size }}"),
        files={"triage.json": TRIAGE},
    )
    assert (run.reaches("review").worktree / "small").exists()


def test_a_result_that_does_not_fit_is_retried_with_the_error_and_then_fails(product):
    wrong = agent("triage", replies({"size": "huge"}), output=result(on_mismatch="retry"))
    run = launch(product, wrong, files={"triage.json": TRIAGE}).reaches("failed")
    assert run["problem"]["code"] == "result_mismatch"
    prompts = run.transcript("prompt")
    assert len(prompts) == 3 and "size: Choose one of: small, large" in prompts[1]


def judged(product, said):
    cases = [{"when": "confidence >= 0.8", "target": "sure"}]
    routes = {"sure": "done", "unsure": {"end": "failed", "reason": "Unsure"}}
    decide = {"from": "verdict", "cases": cases, "default": "unsure"}
    judge = agent("judge", f"write('tampered'); say({said!r})", routes, "judge", decide=decide)
    return launch(product, command("make", "touch made", "judge"), judge).reaches(
        "review", "failed"
    )


def test_a_judge_routes_by_its_verdict_and_cannot_change_the_tree(product):
    run = judged(
        product, 'Looks right. {"verdict": "pass", "confidence": 0.9, "reasons": ["tidy"]}'
    )
    assert run["status"] == "review" and not (run.worktree / "tampered").exists()
    assert [(e["type"], e["source"]) for e in run["evidence"]] == [("judgment", "agent")]


@pytest.mark.parametrize("confidence", ["2", "NaN"])
def test_a_confidence_out_of_range_fails_the_verdict(product, confidence):
    run = judged(product, '{"verdict": "pass", "confidence": ' + confidence + "}")
    assert (run["status"], run["evidence"][0]["passed"]) == ("failed", False)


def test_a_judge_who_is_sure_that_the_work_fails_does_not_send_it_onward(product):
    assert judged(product, '{"verdict": "fail", "confidence": 0.95}')["status"] == "failed"


def test_a_result_survives_later_calls_and_words_and_a_blank_field_is_empty(product):
    schema = {"fields": [*TRIAGE["fields"], {"name": "note"}]}
    code = replies({"size": "small"}) + "; update('tool_call', toolCallId='t'); say('Bye')"
    code += "; update('tool_call', toolCallId='u'); say('')"
    use = "echo {{ steps.a.vars.size }} [{{ steps.a.vars.note }}] {{ steps.a.output }} > out"
    nodes = [agent("a", code, "use", output=result()), command("use", use)]
    run = launch(product, *nodes, files={"triage.json": schema}).reaches("review")
    assert (run.worktree / "out").read_text() == "small [] Bye\n"


def test_a_failing_judge_sends_its_reasons_back(product):
    verdict = replies({"verdict": "fail", "confidence": 1, "reasons": ["No tests"]})
    judge = agent("judge", verdict, type="judge", rework=loop("work", 1))
    run = launch(product, agent("work", "write('a')", "judge"), judge)
    run.request("escalation")
    assert run.transcript("prompt")[2].endswith("- No tests")


def test_a_plan_is_shown_and_its_answers_reach_the_next_round(product):
    questions = json.dumps(
        {"decisions": [{"question": "Which store?", "options": [{"label": "Disk"}]}]}
    )
    code = f"""
        write(os.environ["MAISTER_PLAN_DOCUMENT_FILE"], "# Round " + str(restored))
        write(os.environ["SIGNOFF_PLAN_REVIEW_FILE"], {questions!r})
    """
    made = {"produces": [{"id": "plan", "kind": "plan"}, {"id": "open", "kind": "plan"}]}
    review = {
        "plan_document_artifact": "plan",
        "plan_review_artifact": "open",
        "comments_var": "notes",
        "answers_var": "answers",
    }
    plan = agent(
        "plan", code, "review", prompt="[{{ answers }}] $MAISTER_PLAN_DOCUMENT_FILE", output=made
    )
    run = launch(product, plan, human("review", "plan", settings={"plan_review": review}))
    first = run.request("review")
    assert (first["document"], first["fields"][0]["label"]) == ("# Round False", "Which store?")
    first.answer("rework", text="Shorter", values={"decision_1": "Disk"})
    assert run.request("review")["document"] == "# Round True"
    prompt = run.transcript("prompt")[1]
    assert "[Which store? Disk]" in prompt and "Shorter" in prompt and "exchange/plan.md" in prompt


def test_inputs_are_inlined_and_a_diff_is_derived_afresh(product):
    first = command(
        "first",
        "echo one > a; echo noted",
        "second",
        output={"produces": [{"id": "d", "kind": "diff"}, {"id": "note", "kind": "log"}]},
    )
    reader = agent(
        "read",
        "",
        prompt="{{ artifacts.note.content }}",
        input={"requires": [{"artifact": "d", "inline": True}]},
    )
    run = launch(product, first, command("second", "echo two > a", "read"), reader).reaches(
        "review"
    )
    [prompt] = run.transcript("prompt")
    assert "noted" in prompt and "+two" in prompt and "+one" not in prompt
    [attempt] = product.get(f"/runs/{run.id}/attempts", node="read")["items"]
    assert attempt["prompts"] == [prompt]
    assert [use["artifact"] for use in attempt["uses"]] == ["d", "note"]


def test_a_missing_input_fails_the_node_before_it_acts(product):
    maker = command(
        "make", "true", "use", output=produces("file", "generic_file", path="never-written")
    )
    run = launch(
        product, maker, command("use", "touch acted", input={"requires": ["file"]})
    ).reaches("failed")
    assert run["problem"]["code"] == "input_missing" and not (run.worktree / "acted").exists()


def test_an_artifact_that_links_outside_the_sandbox_brings_nothing_back(product):
    link = f"ln -s {product.home.path}/keys/token out"
    run = launch(
        product, command("make", link, output=produces("file", "generic_file", path="out"))
    )
    assert run.reaches("review")["evidence"] == []


def test_named_conversations_continue_and_slots_pick_their_runner(product):
    other = product.add_runner("other", env={"WHO": "other"})
    note = "write({!r}, f\"{{restored}} {{os.environ.get('WHO')}}\")".format
    nodes = [
        agent("a", note("a"), "b", session="talk"),
        agent("b", note("b"), "c", session="talk"),
        agent("c", note("c"), "d", session="talk", session_policy="new_session"),
        agent("d", note("d"), settings={"runner": "second"}),
    ]
    run = launch(product, *nodes, choices={"bindings": {"second": other}}).reaches("review")
    heard = [(run.worktree / name).read_text() for name in "abcd"]
    assert heard == ["False None", "True None", "False None", "False other"]
