import fcntl
import socket
import subprocess

import pytest

from domain.refusals import Unavailable
from runtime.embedded.managed_process import ManagedProcess, free_port, is_free
from signoff.stack import Stack
from tests.rig.product import Product


def test_a_port_in_use_is_named_and_nothing_starts():
    with Product() as product, socket.create_server(("127.0.0.1", port := free_port())):
        assert f"Port {port} is in use" in product.refused("up", "--detach", "--port", port)
        assert product.processes() == []
        assert "signoff up" in product.refused("inbox")
        assert product.try_cli("doctor").returncode == 1


def test_an_up_from_another_shell_keeps_the_public_url(own_product):
    product = own_product(public_url="https://team.example.test")
    server = product.process("server")
    del product.env["SIGNOFF_PUBLIC_URL"]
    assert product.cli("up", "--detach", "--json")["public_url"] == "https://team.example.test"
    assert product.process("server") == server
    assert (product.home.path / "settings.env").stat().st_mode & 0o077 == 0


def test_the_wait_for_a_part_ends_when_one_that_it_needs_dies(tmp_path):
    host, server = (
        ManagedProcess(name, tmp_path / name, tmp_path / f"{name}.log") for name in ("h", "s")
    )
    for part in (host, server):
        part.start(["sleep", "600"])
    with pytest.raises(Unavailable, match="s did not start"):
        host.await_ready(server.stop, needs=[server])
    host.stop()


def test_two_homes_that_start_together_never_pick_one_port():
    picked = [free_port() for _ in range(600)]
    assert len(set(picked)) == len(picked) and all(map(is_free, picked))


def test_up_waits_for_a_killed_server_to_let_go_of_its_port(own_product):
    product = own_product()
    product.kill("server")
    dying = Stack(product.home, print).managed["server"]
    dying.await_exit()
    with socket.create_server(("127.0.0.1", product.home.addresses().port)) as listener:
        lock = dying.pid_file.open()
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", "3"], pass_fds=[lock.fileno(), listener.fileno()])
        lock.close()
    product.up()
    assert product.get("/health")


def test_outside_services_are_used_and_remembered(product):
    with product.database() as database:
        database.execute("CREATE DATABASE outside")
        url = (
            f"postgresql://signoff:{database.info.password}@127.0.0.1:{database.info.port}/outside"
        )
    with Product() as guest:
        wrong = {"SIGNOFF_DATABASE_URL": url + "_not"}
        assert "SIGNOFF_DATABASE_URL does not work" in guest.refused("up", "--detach", env=wrong)
        guest.cli(
            "up", "-d", env={"SIGNOFF_DATABASE_URL": url, "SIGNOFF_NATS_URL": product.nats_url}
        )
        guest.cli("down")
        guest.start().launch().approve().promote()
        processes = guest.cli("status", "--json")["processes"]
        assert (processes["postgres"], processes["nats"]) == (None, None)
