"""A value that was typed before it became a secret, and a secret that gets a new value."""

import json
import subprocess
from base64 import b64encode
from secrets import token_hex

import pytest
from playwright.sync_api import expect

from tests.dialogs.talk import Dialog
from tests.policy.test_modes import heard
from tests.rig import readings
from tests.rig.product import Run, numbers, script


@pytest.mark.drill
def test_a_key_that_was_typed_and_is_then_provided_is_masked_wherever_it_is_read(product):
    project, key = product.project(), f"sk_live_{token_hex(8)}_*x*_{token_hex(8)}"
    start = key[:24]
    run = Dialog.start(product, project=project).idle()
    asks = "say(tool('ask_human', question='Which key?')); write('notes', 'a\\n')"
    product.post(f"/runs/{run.id}/messages", text=f"Use {key} {script(asks)}")
    question = run.request("question").answer("answer", text="x" * 172 + f" {key}")
    task = product.post(f"/projects/{project}/tasks", title=f"Try {key}", prompt=f"With {key}")
    product.post(f"/tasks/{task['id']}/comments", text=f"Or {key}")
    attached = {"name": "key.txt", "body": b64encode(key.encode()).decode()}
    product.post(f"/tasks/{task['id']}/attachments", **attached)
    run.idle().send("tool('request_secret', name='STRIPE_KEY', purpose='To pay')")
    request = run.request("secret")
    position = product.get(f"/runs/{run.id}/timeline")["items"][0]["position"]

    def read():
        ids = {"projects": [project], "tasks": [task["id"], run["task_id"]], "runs": [run.id]}
        ids |= {"requests": [question.id], "attachments": ["key.txt"]}
        starts = (f"/tasks/{task['id']}", f"/runs/{run.id}?at={position}", "/palette?q=try")
        within = "|".join([project, run.id, task["id"], question.id])
        return readings.replies(product, **ids) | readings.pages(product, *starts, within=within)

    assert len(readings.holders(read(), start)) > 10
    saved = request.try_answer("provide", text=key).json()
    assert "already holds the secret STRIPE_KEY" in saved["warning"]
    run.idle()
    assert readings.holders(places := read(), start) == []
    assert "Use [secret STRIPE_KEY]" in places[f"/api/v1/runs/{run.id}/messages"]

    file = product.folder / f"{next(numbers)}.jsonl"
    exported = product.try_cli("audit", "export", "-p", project, "-o", file, "--artifacts")
    assert "holds the secret STRIPE_KEY" in exported.stderr
    signer = product.cli("audit", "key").strip()
    for format in ("html", "csv"):
        product.cli("audit", "report", file, "--format", format, "--key", signer)
        report = file.with_suffix(f".{format}").read_text()
        assert "[secret STRIPE_KEY]" in report and start not in report
    assert "STRIPE_KEY" in product.http.get(f"{product.url}/runs/{run.id}/export").text[:3000]
    anyway = product.http.get(f"{product.url}/runs/{run.id}/export?anyway=true")
    assert json.loads(anyway.text.splitlines()[-1])["data"]["manifest"]["secrets"]


@pytest.mark.drill
def test_later_prompts_attachments_and_commit_messages_do_not_hold_it(product):
    repository, key = product.repository(), token_hex(12)
    project = product.project(repository)
    code = (
        f"write('heard', '{key}'[::-1] + Path(os.environ['SIGNOFF_ATTACHMENTS'], 'k').read_text())"
    )
    task = product.post(f"/projects/{project}/tasks", title=f"Use {key}", prompt=script(code))
    attached = {"name": "k", "body": b64encode(key.encode()).decode()}
    product.post(f"/tasks/{task['id']}/attachments", **attached)
    command = [product.program, "secret", "set", "KEY", "-p", project]
    typed = subprocess.run(command, input=key, env=product.env, text=True, capture_output=True)
    assert "already holds the secret KEY" in typed.stderr and "for agents" in typed.stdout
    assert not product.post(f"/projects/{project}/secrets", name="UNSEEN", value=token_hex(12))
    run = Run(product, product.post(f"/tasks/{task['id']}/runs")["id"])
    assert heard(run) == "[secret KEY]"[::-1] + "[secret KEY]"
    run.approve().promote()
    assert "Use [secret KEY]" in repository.git("log")


def test_a_runners_key_is_masked_from_when_it_is_added_and_after_it_is_replaced(product):
    project, key, name = product.project(), token_hex(12), f"keyed{next(numbers)}"
    task = product.post(f"/projects/{project}/tasks", title=f"Use {key}")["id"]
    config = {"name": name, "command": ["true"]}
    added = product.post("/runners", config=config, secrets={"API_KEY": key}, check=False)
    assert "already holds the secret API_KEY" in added["warning"]
    assert product.get(f"/tasks/{task}")["title"] == f"Use [secret API_KEY of {name}]"
    product.cli("runner", "remove", name)
    assert f"[secret API_KEY of {name}, revoked" in product.get(f"/tasks/{task}")["title"]


@pytest.mark.drill
def test_the_page_and_the_cli_change_only_what_they_are_told_of_a_secret(product, page):
    def uses():
        return {
            each["name"]: [use for use in ("agents", "setup", "checks") if each[f"for_{use}"]]
            for each in product.get(f"/projects/{project}")["secrets"]
        }

    project = product.project()
    terms = {"value": "npm-1-a", "purpose": "To install", "for_setup": True}
    product.post(f"/projects/{project}/secrets", name="NPM", **terms)
    page.goto(f"{product.url}/projects/{project}/connections")
    for name in ("NPM", "NEW"):
        page.fill("#add-secret [name=name]", name)
        page.fill("#add-secret [name=value]", f"{name}-2-ab")
        page.click("#add-secret button")
        expect(page.locator("#add-secret [name=name]")).to_have_value("")
    command = [product.program, "secret", "set", "NPM", "-p", project]
    typed = subprocess.check_output(command, input="npm-3-abc", env=product.env, text=True)
    assert "for setup" in typed and uses() == {"NPM": ["setup"], "NEW": ["agents"]}
    assert "To install" in product.cli("secret", "list", "-p", project)
    product.cli("secret", "set", "NPM", "-p", project, "--keep", "--checks")
    assert uses()["NPM"] == ["checks"]
