"""An answer to a `network` request outlives the server and the host."""

from tests.recovery.witness import Witness

REACH = "note(subprocess.getoutput('git ls-remote http://new.test/x'))"


def test_an_answer_that_was_saved_while_the_host_was_dead_holds_after_recovery(product):
    witness = Witness(product, REACH)
    run, request = witness.run, witness.run.request("network")
    product.kill("host")
    request.answer("deny", text="Not that one.")
    product.kill("server")
    product.up()
    run.reaches("crashed")
    product.post(f"/runs/{run.id}/recover")
    run.request("review")
    assert request["state"] == "delivered" and "Not that one." in run.transcript("prompt")[-1]
    assert run.calls() == [("new.test", "denied", "owner")]
