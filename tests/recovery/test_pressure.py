"""A host with no room pauses, keeps taking answers, loses nothing and goes on by itself."""

import errno
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.recovery.witness import Witness
from tests.rig.product import eventually

SETTINGS = {"journal_budget_mb": 0.05, "pressure_notice_seconds": 0}
LINES = 2000
FLOOD = f"""
    answer = begin_asking("deploy")
    threading.Thread(target=lambda: note(f"deploy: {{answer(finish=False)}}")).start()
    until(go)
    for number in range({LINES}):
        say(f"{{number:999}} ")
        if number == 30:
            note("flooding")
    note("said it all")
"""
"""Far more than the journal's budget and the pipe hold together."""
NUMBERS = [str(number) for number in range(LINES)]
NOTICE = "The host has paused this Run"
DISK_MB = 40


@contextmanager
def transcripts_refused(product):
    """The server takes answers as ever, but commits no report, so the host's backlog grows."""
    with product.database() as database:
        database.execute("ALTER TABLE transcripts ADD CONSTRAINT stuck CHECK (false) NOT VALID")
        try:
            yield
        finally:
            database.execute("ALTER TABLE transcripts DROP CONSTRAINT stuck")


def test_a_host_at_its_budget_pauses_and_goes_on_with_nothing_lost(product):
    project = product.project()
    witness = Witness(product, FLOOD, project=project)
    run = witness.run
    run.request().answer("allow").reaches("delivered")
    witness.has_noted("deploy: allow")
    pauses = product.log("host").count("host paused")
    with transcripts_refused(product):
        witness.let_go()
        eventually(lambda: product.log("host").count("host paused") > pauses)
        newcomer = product.launch(project=project)
        assert "said it all" not in witness.notes
        assert not (product.home.path / "host/runs" / newcomer.id).exists()
    assert witness.finishes() == ["deploy: allow", "flooding", "said it all"]
    assert run.said.split() == NUMBERS
    timeline = product.get(f"/runs/{run.id}/timeline")["items"]
    assert f"Needs a person: {NOTICE}" in [each["text"] for each in timeline]
    newcomer.request("review")


@pytest.fixture
def disk(own_product):
    """A product whose host has a small tmpfs for its folder, and the way into that from here."""
    product = own_product(pressure_notice_seconds=0)
    product.move_host_to_tmpfs(DISK_MB)
    return product, Path(f"/proc/{product.process('host').pid}/root{product.home.path}/host")


@contextmanager
def filled(folder):
    filler = folder / "filler"
    with filler.open("wb", buffering=0) as file, pytest.raises(OSError) as full:
        for _ in range(DISK_MB + 1):
            file.write(bytes(2**20))
    assert full.value.errno == errno.ENOSPC
    try:
        yield
    finally:
        filler.unlink()


def test_a_full_disk_is_a_pause_with_a_notice_and_not_a_loss(disk):
    product, folder = disk
    project = product.project()
    witness = Witness(product, FLOOD, project=project)
    run, request = witness.run, witness.run.request()
    with filled(folder):
        witness.let_go()
        notice = run.request("escalation")
        assert (notice["title"], notice["reason"]["code"]) == (NOTICE, "host_pressure")
        newcomer = product.launch(project=project)
        request.answer("allow")
        eventually(lambda: request.code == "backpressure")
        witness.has_noted("deploy: allow")
        assert "said it all" not in witness.notes
    assert sorted(witness.finishes()) == ["deploy: allow", "flooding", "said it all"]
    assert run.said.split() == NUMBERS
    assert (request["state"], notice["state"]) == ("delivered", "withdrawn")
    newcomer.request("review")


def test_work_that_begins_or_ends_on_a_full_disk_waits_for_room(disk):
    product, folder = disk
    project = product.project()
    ending = product.launch(
        f"write('new.txt'); say('written'); until({str(product.board / 'go')!r})", project
    )
    ending.wait(lambda: ending.said)
    with filled(folder):
        (product.board / "go").touch()
        beginning = product.launch(project=project)
        for run in (ending, beginning):
            assert run.request("escalation")["reason"]["code"] == "host_pressure"
    for run in (ending, beginning):
        run.request("review")
