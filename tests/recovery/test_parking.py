"""A parked agent has ended on purpose. Its request stays open, and the answer restores it."""

from tests.recovery.witness import Witness
from tests.rig.product import eventually, is_alive

SETTINGS = {"max_concurrent_runs": 1, "idle_park_minutes": 0.005}
RESTORABLE = "note(f'restored: {restored}'); request('deploy')"
RESTORED = ["restored: False", "restored: True", "deploy: allow"]


def is_parked(run, request):
    eventually(lambda: request["parked"] and run["activity"].startswith("Parked"))
    return (run["status"], request["state"], run.processes()) == ("needs_input", "open", [])


def test_an_agent_is_parked_at_the_cap_and_the_answer_restores_it(own_product):
    witness = Witness(own_product(permission_max_hours=0.0001), RESTORABLE)
    request = witness.run.request()
    assert is_parked(witness.run, request)
    request.answer("allow").reaches("reused")
    assert witness.finishes() == RESTORED


def test_an_idle_agent_is_parked_when_its_slot_is_wanted_and_waits_its_turn_to_return(product):
    idle = Witness(product, RESTORABLE)
    request = idle.run.request()
    busy = Witness(product, "note('working'); until(go)")
    busy.has_noted("working")
    assert is_parked(idle.run, request)
    assert request.answer("allow").code == "resume_pending"
    assert idle.run["status"] == "pending"
    busy.let_go()
    assert idle.finishes() == RESTORED


def test_down_parks_an_agent_and_the_answer_restores_it_after_up(product):
    witness = Witness(product, RESTORABLE)
    request = witness.run.request()
    product.cli("down")
    assert product.processes() == []
    product.up()
    assert is_parked(witness.run, request)
    request.answer("allow")
    assert witness.finishes() == RESTORED


def test_an_agent_at_work_goes_on_by_itself_after_down_and_up(product):
    witness = Witness(product, "note(f'restored: {restored}'); until(go)")
    witness.has_noted("restored: False")
    agent = witness.run.agent()
    product.cli("down")
    assert not is_alive(agent)
    witness.let_go()
    product.up()
    assert witness.finishes() == ["restored: False", "restored: True"]


def test_down_parks_an_agent_even_while_the_server_is_dead(product):
    witness = Witness(product, RESTORABLE)
    request = witness.run.request()
    product.kill("server")
    product.cli("down")
    product.up()
    assert is_parked(witness.run, request)
    request.answer("allow")
    assert witness.finishes() == RESTORED
