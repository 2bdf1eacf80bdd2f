"""`signoff up` and `signoff restart`, when other code has run before."""

from contextlib import suppress

import psycopg

from runtime.embedded import postgres
from runtime.embedded.programs import Programs
from signoff import upgrading
from signoff.stack import Stack
from tests.rig.product import eventually
from tests.upgrades.database import contents


def test_a_release_is_told_by_its_files_and_not_by_their_compiled_copies(tmp_path, monkeypatch):
    monkeypatch.setattr(upgrading, "ROOT", tmp_path)
    (cache := tmp_path / "runtime/host/__pycache__").mkdir(parents=True)
    (source := cache.with_name("desk.py")).write_text("old")
    old = upgrading.release()
    (cache / "desk.pyc").write_text("compiled")
    assert upgrading.release() == old
    source.write_text("new")
    assert upgrading.release() != old


def test_an_old_host_is_replaced_and_a_newer_database_is_refused(own_product):
    product = own_product()
    stack = Stack(product.home, print)

    def processes():
        return stack.status()["processes"]

    run = product.launch("if ask('touch a') == 'allow': write('a')")
    request, host = run.request(), processes()["host"]
    product.cli("restart")
    assert processes()["host"] == host
    (product.home.path / "run/host.release").write_text("an earlier one")
    product.cli("restart")
    assert processes()["host"] not in (host, None)
    request.answer("allow")
    run.request("review")
    assert (run.worktree / "a").exists()

    eventually(lambda: product.get("/health")["caught_up"])
    running = processes()
    with product.database() as database:
        database.execute("INSERT INTO formats VALUES ('run.later.v1', '{}')")
    assert "A newer Signoff" in product.refused("restart")
    assert processes() == running

    product.stop_supervisor()
    for name in ("host", "server"):
        stack.managed[name].stop()
    with product.database() as database:
        database.execute("UPDATE views.position SET shape = 'a later one'")
        before = contents(database)
    product.cli("down")
    [message] = product.refused("up", "--detach").splitlines()
    assert "run.later.v1" in message and not any(processes().values())

    at, part = product.home.addresses(), stack.managed["postgres"]
    programs = Programs(product.home.programs, print)
    postgres.start(
        part, product.home.path / "postgres", at.postgres_port, at.postgres_password, programs
    )
    with eventually(lambda: _connection(product)) as database:
        assert contents(database) == before


def _connection(product):
    with suppress(psycopg.OperationalError):
        return product.database()
