"""A Run's private network and its `network` requests, on real services."""

import json

from tests.network.site import DOWNLOAD
from tests.rig import flows

FETCH = """
import socket, urllib.request, urllib.error

def fetch(url):
    try:
        return urllib.request.urlopen(url).read().decode()
    except urllib.error.HTTPError as refusal:
        return f"{refusal.code} {refusal.read().decode()}"

def reaches(port):
    with socket.socket() as link:
        return link.connect_ex(("127.0.0.1", port)) == 0

def patiently(url):
    while (said := fetch(url)).startswith("503"):
        pass
    return said
"""


def launch(product, code, project=None, **choices):
    return product.launch(f"{FETCH}{code}\nwrite('new.txt')", project, **choices)


def traffic(run):
    return {(each["host"], each["decision"]) for each in run["network"]["traffic"]}


def test_a_run_reaches_neither_the_machine_nor_signoff_nor_another_run(product, site):
    def probe(network):
        project, go = product.project(network=network), product.board / f"go-{network}"
        serve = "port = int(os.environ['PORT']); s = socket.create_server(('127.0.0.1', port))"
        other = launch(product, f"{serve}\nsay(str(port)); until({str(go)!r})", project)
        at = product.home.addresses()
        ports = [site.port, at.port, at.nats_port, at.postgres_port]
        ports.append(int(other.wait(lambda: other.said)))
        run = launch(product, f"say(json.dumps([reaches(port) for port in {ports}]))", project)
        run.request("review")
        go.touch()
        return set(json.loads(run.said)), run["network"]["is_open"]

    assert probe([]) == ({False}, False)
    assert probe("open") == ({True}, True)


def test_many_connections_make_one_request_and_allowing_it_lets_the_work_go_on(product, site):
    code = """
from concurrent.futures import ThreadPoolExecutor
say(" ".join(ThreadPoolExecutor(5).map(patiently, ["http://docs.test/"] * 5)))
"""
    run = launch(product, code)
    request = run.request("network")
    assert request["title"] == "docs.test" and not site.saw("docs.test")
    assert [each["kind"] for each in request["options"]] == [
        *("allow_once", "allow_always", "reject_once")
    ]
    request.answer("allow").reaches("delivered")
    run.request("review")
    assert run.said.split() == ["hello"] * 5
    assert run.calls() == [("docs.test", "allowed", "owner")]
    [reached] = [each for each in run["network"]["traffic"] if each["decision"] == "allowed"]
    assert reached["connections"] == 5 and reached["bytes_sent"] > 0


def test_a_denial_tells_the_agent_why(product, site):
    run = launch(product, "say(patiently('http://paste.test/'))")
    run.request("network").answer("deny", text="We never paste code there.")
    run.request("review")
    assert run.said.startswith("403") and "We never paste code there." in run.said
    assert "We never paste code there." in run.transcript("prompt")[-1]
    assert ("paste.test", "denied") in traffic(run) and not site.saw("paste.test")


def test_an_agent_that_ends_its_turn_is_parked_and_hears_a_late_answer(product):
    run = launch(product, "say(fetch('http://late.test/'))")
    request = run.request("network")
    run.wait(lambda: request["parked"])
    assert "end your turn" in run.said
    request.answer("allow").reaches("delivered")
    run.request("review")
    assert "You may now reach late.test" in run.transcript("prompt")[-1]


def test_a_set_up_and_a_check_that_lack_a_host_wait_for_the_answer_and_run_again(product):
    setup, test = (DOWNLOAD.format(host) for host in ("index.test", "fixtures.test"))
    run = launch(product, "", project := product.project(setup=setup, test=test))
    for host, option in (("index.test", "project"), ("fixtures.test", "allow")):
        request = run.request("network")
        assert request["title"] == host
        run.wait(lambda request=request: request["parked"])
        request.answer(option).reaches("delivered")
    run.request("review")
    assert run.evidence() == [("check", "current")]
    assert product.get(f"/projects/{project}")["defaults"]["setup"]["network"] == ["index.test"]


def test_a_set_up_that_fails_for_a_denied_host_says_so(product):
    quiet = f"{DOWNLOAD.format('no.test')} 2>/dev/null"
    run = launch(product, "", product.project(setup=quiet))
    run.request("network").answer("deny", text="Use our mirror.")
    message = run.reaches("failed")["problem"]["message"]
    assert all(each in message for each in ("no.test", "Use our mirror.", "--allow-host"))


def test_a_command_that_is_not_safe_to_repeat_runs_again_only_if_a_person_says_so(product):
    run = flows.launch(product, flows.command("deploy", DOWNLOAD.format("deploy.test")))
    again = run.request("escalation")
    assert "before deploy.test was allowed" in again["reason"]["message"]
    run.request("network").answer("allow")
    again.answer("rerun")
    run.wait(lambda: ("deploy.test", "allowed") in traffic(run))


def test_an_agents_first_connection_to_a_listed_service_asks_and_a_checks_does_not(product, site):
    service = f"localhost:{site.port}"
    project = product.project(network=[service], test=DOWNLOAD.format(service))
    launch(product, "", project).request("review")
    code = f"""
while True:
    try:
        say(fetch("http://{service}/"))
        break
    except OSError:
        pass
"""
    run = launch(product, code, project)
    request = run.request("network")
    assert [each["id"] for each in request["options"]] == ["allow", "deny"]
    request.answer("allow")
    run.request("review")
    assert run.said == "hello"


def test_hands_off_denies_a_new_host_and_reaches_a_runners_provider(product):
    runner = product.add_runner("own", hosts=["model.test"], env={"API": "http://base.test/v1"})
    code = "say(' '.join(fetch(f'http://{host}.test/')[:3] for host in ('model', 'base')))"
    code += "\nsay(patiently('http://new.test/')[:3])"
    run = launch(product, code, mode="hands-off", runner=runner)
    run.request("review")
    assert run.said == "hel hel403"
    assert run.calls() == [("new.test", "denied", "mode hands-off")]


def test_the_trial_of_a_new_project_keeps_the_hosts_that_it_reached(product):
    file = json.dumps({"test": DOWNLOAD.format("trial.test"), "network": ["manual.test"]})
    added = product.cli(
        "project", "add", product.repository({".signoff.yaml": file}).path, "--json"
    )
    assert added["defaults"]["setup"]["network"] == ["trial.test"]
    run = launch(product, "say(fetch('http://manual.test/'))", added["id"])
    run.request("review")
    assert traffic(run) == {("manual.test", "listed"), ("trial.test", "listed")}
