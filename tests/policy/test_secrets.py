import socket
import subprocess
from secrets import token_hex

import pytest

from tests.policy.test_modes import heard
from tests.rig import flows

GETS = """
    told = tool('request_secret', name='STRIPE_KEY', purpose='To list charges')
    path = re.search(r'file (\\S+)\\.', told)
    secret = Path(path[1]).read_text() if path else ''
"""


def store(product, project, name, value, **uses):
    product.post(f"/projects/{project}/secrets", name=name, value=value, **uses)


def test_a_canary_is_used_and_found_nowhere_and_is_gone_once_revoked(own_product):
    product, canary = own_product(), f"sk_live_{token_hex(12)}"
    project = product.project(test="cat leaked; true")
    uses = """
    write('heard', str(len(secret))); write('leaked', secret)
    say(secret[:9]); time.sleep(0.1); say(secret[9:]); print(secret, file=sys.stderr)
    ask(f'echo {secret}')
    update('tool_call', toolCallId='1', title=secret, rawOutput=secret, status='completed')
    """
    run = product.launch(GETS + uses, project, mode="hands-off")
    request = run.request("secret")
    assert (request["title"], request["reason"]["message"]) == ("STRIPE_KEY", "To list charges")
    assert request.try_answer("provide", text="short").json()["code"] == "invalid_secret"
    command = [product.program, "answer", request.id, "provide"]
    subprocess.run(command, input=f"{canary}\r\n", env=product.env, text=True, check=True)
    assert heard(run) == str(len(canary)) and run.said == "[secret STRIPE_KEY]"
    product.post(f"/runs/{run.id}/threads", path="leaked", line=1, text=f"Not {canary}")
    refusal = run.approve().do("promote").json()
    assert refusal["code"] == "secret_in_commit" and "is in leaked" in refusal["detail"]

    later = product.launch(GETS + "    write('heard', str(len(secret)))", project)
    assert heard(later) == str(len(canary))
    product.cli("secret", "revoke", "STRIPE_KEY", "-p", project)
    later.request("review").answer("rework")
    later.request("secret").answer("skip")
    assert heard(later) == "0"
    assert run.do("promote").json()["code"] == "secret_in_commit"

    below = ("", "/review", "/calls", "/evidence", "/nodes/implement", "/nodes/check")
    pages = [f"/runs/{run.id}{each}" for each in below] + [
        f"/inbox/{request.id}",
        f"/projects/{project}/connections",
    ]
    pages += [f"/api/v1/runs/{run.id}/{each}" for each in ("diff", "lines?path=leaked", "threads")]
    replies = {page: product.http.get(product.url + page) for page in pages}
    assert {reply.status_code for reply in replies.values()} == {200}
    places = {page: reply.content for page, reply in replies.items()} | stored(product)
    assert b"[secret STRIPE_KEY" in places["transcripts"] and any(
        "journal" in each for each in places
    )
    assert [name for name, body in places.items() if canary.encode() in body] == []


def stored(product):
    """Every table's rows, and every file of the home but the agents' own work."""
    with product.database() as database:
        sql = "SELECT relid::regclass::text FROM pg_stat_user_tables"
        tables = {
            name: repr(database.execute(f"SELECT * FROM {name}").fetchall()).encode()
            for (name,) in database.execute(sql).fetchall()
        }
    files = (each for each in product.home.path.rglob("*") if each.is_file())
    skipped = {"worktree", "postgres"}
    return tables | {
        str(each): each.read_bytes() for each in files if not skipped & set(each.parts)
    }


@pytest.mark.drill
def test_a_secret_in_an_earlier_commit_stops_a_merge_but_not_a_squash(product):
    repository, canary = product.repository(), token_hex(12)
    project = product.project(repository)
    store(product, project, "STRIPE_KEY", canary, for_agents=True)
    regrets = "    write('a', secret); os.system('git add a; git commit -qm Oops'); write('a')"
    run = product.launch(GETS + regrets, project).approve()
    assert "earlier commit" in product.refused("promote", run.id, "--promotion", "merge")
    product.cli("promote", run.id, "--promotion", "squash")
    assert canary not in repository.git("log", "--all", "--patch")


def test_a_bound_secret_reaches_set_up_and_checks_and_no_agent_or_other_command(product):
    project = product.project(setup="echo setup ${#NPM} ${#DB}")
    store(product, project, "NPM", "npm-token", for_setup=True)
    store(product, project, "DB", "db-password", for_checks=True)
    asks = (
        "say(str('NPM' in os.environ) + tool('request_secret', name='DB', purpose='p')); write('a')"
    )
    other = flows.command("other", "echo other ${#NPM} ${#DB}", "check")
    check = flows.command("check", "echo check ${#NPM} $DB", type="check")
    run = flows.launch(product, flows.agent("code", asks, "other"), other, check, project=project)
    assert (
        run.request("secret").try_answer("provide", text="another").json()["code"]
        == "secret_exists"
    )
    run.request("secret").answer("skip")
    run.request("review")
    of_the_check = ["setup 0 0\n", "check 0 [secret DB]\n"]  # Its set-up runs unreviewed code.
    assert run.transcript("output") == ["setup 9 0\n", "other 0 0\n", *of_the_check]
    assert run.said.startswith("FalseA person skipped")


def test_only_checks_reach_a_granted_socket_and_the_run_says_so(product):
    path = product.folder / "docker.sock"
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind(str(path))
        project = product.project(test=f"test -S {path}")
        product.cli("project", "set", "-p", project, "--socket", path)
        run = product.launch(f"write('heard', str(os.path.exists('{path}')))", project)
        assert (heard(run), run["evidence"][0]["passed"]) == ("False", True)
    assert "leave the sandbox" in product.http.get(f"{product.url}/runs/{run.id}").text


def test_there_is_no_elevation_unless_the_operator_has_enabled_it(product):
    listed = "[each['name'] for each in Mcp().request('tools/list')['tools']]"
    run = product.launch(f"write('heard', str({listed}) + tool('request_elevation', command='id'))")
    assert (
        heard(run)
        == "['ask_human', 'request_secret']This host's operator has not enabled elevation."
    )


def test_each_line_of_a_secret_is_masked_and_a_command_that_holds_one_is_asked(product):
    project = product.project()
    store(product, project, "STRIPE_KEY", "user=bob\npass=Hunter2Zq9", for_agents=True)
    run = product.launch(
        GETS + "    ask('touch ' + secret.split()[1])", project, mode="run-it-yourself"
    )
    assert run.request()["title"] == "touch [secret STRIPE_KEY]"
    run.do("stop")
