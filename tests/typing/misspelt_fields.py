"""Proof that mypy rejects a wrong field in any change of state. `make lint` checks this file.

Under `--strict`, a `type: ignore` that hides no error is itself an error. So each line that has one
must be rejected with that code, and each line that has none must be accepted.
"""

from dataclasses import replace

from domain.run.jobs.state import Job
from domain.values import Actor


def change_folded_state(job: Job) -> None:
    replace(job, ending="stop")
    replace(job, endng="stop")  # type: ignore[call-arg]
    replace(job, ending=1)  # type: ignore[arg-type]


def change_a_value(actor: Actor) -> None:
    actor.but(name="Ada")
    actor.but(nmae="Ada")  # type: ignore[call-arg]
    actor.but(name=1)  # type: ignore[arg-type]
