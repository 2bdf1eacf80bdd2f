"""The supervisor that `signoff up` leaves, and the commands that must get along with it."""

import socket
import subprocess
from itertools import pairwise

from signoff.processes import NAMES, Processes
from signoff.supervisor import STEADY_SECONDS, BackOff
from tests.recovery.witness import Witness
from tests.rig.product import eventually


def recovers(product):
    eventually(lambda: product.try_cli("status").returncode == 0)


def restarts(product):
    return Processes(product.home).supervisor.log.count("Restarting")


def test_each_killed_part_is_restarted_and_the_run_goes_on(product):
    witness = Witness(product)
    request = witness.run.request()
    for part in ("postgres", "nats", "server"):
        product.kill(part, supervised=True)
        recovers(product)
    request.answer("allow")
    assert witness.finishes() == ["deploy: allow"]
    product.kill("host", supervised=True)
    recovers(product)
    product.launch().request("review")


def test_status_fails_while_a_part_is_down_and_names_it(product):
    assert product.cli("status", "--json")["supervisor"] == product.process("supervisor").pid
    product.kill("nats")
    assert "Not running: nats. Run `signoff up`." in product.refused("status")
    running = product.status()["processes"]
    assert [name for name in NAMES if not running[name]] == ["nats"]


def test_a_part_that_cannot_start_is_tried_until_it_can(product):
    with Processes(product.home).lock():
        product.kill("server", supervised=True)
        Processes(product.home).managed["server"].await_exit()
        other_program = socket.create_server(("127.0.0.1", product.home.addresses().port))
    before = restarts(product)
    with other_program:
        eventually(lambda: restarts(product) >= before + 2)
        product.refused("status")
    recovers(product)


def test_the_delay_doubles_up_to_a_limit_and_ends_once_the_part_is_steady():
    back_off, restarted = BackOff(), []
    for now in range(200):
        if back_off.is_due(now):
            back_off.note_restart(now)
            restarted.append(now)
    assert [b - a for a, b in pairwise(restarted)][:7] == [1, 2, 4, 8, 16, 30, 30]
    back_off.note_running(restarted[-1] + 1)
    assert not back_off.is_due(restarted[-1] + 1)
    back_off.note_running(restarted[-1] + STEADY_SECONDS)
    assert back_off.is_due(restarted[-1] + STEADY_SECONDS)


def test_a_second_up_and_a_backup_adopt_it_and_an_upgrade_replaces_it(product):
    before = product.status()
    product.up()
    product.cli("backup", "--output", product.folder / "backup.zip")
    assert product.status() == before
    assert "signoff down" in product.refused("server")
    (product.home.path / "run/supervisor.release").write_text("an earlier one")
    product.up()
    assert product.status()["supervisor"] not in (None, before["supervisor"])
    assert len(product.processes(lambda each: "signoff.supervisor" in each.cmdline())) == 1


def test_a_restarted_server_keeps_the_settings_of_the_last_restart(product):
    product.cli("restart", env={"SIGNOFF_MAX_CONCURRENT_RUNS": "17"})
    assert restarts(product) == 0
    product.kill("server", supervised=True)
    recovers(product)
    assert product.process("server").environ()["SIGNOFF_MAX_CONCURRENT_RUNS"] == "17"


def test_down_during_a_repair_leaves_nothing_running(product):
    before = restarts(product)
    product.kill("server", supervised=True)
    eventually(lambda: restarts(product) > before)
    product.cli("down")
    assert product.processes() == []
    product.refused("status")


def test_up_in_the_foreground_keeps_a_supervisor_shows_its_log_and_stops_everything(product):
    command, pipes = [product.program, "up"], dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=product.env, text=True, **pipes) as up:
        try:
            assert "ready" in up.stdout.readline()
            product.kill("postgres")  # The supervisor is stopped too, and must come back.
            assert "Restarting postgres" in up.stderr.readline()
            recovers(product)
        finally:
            up.terminate()
            up.communicate()
    assert up.returncode == 0
    assert product.processes() == []
