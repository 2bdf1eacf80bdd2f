import sys
from pathlib import Path

from tests.rig.product import PUPPET, eventually, numbers, script

AGENT = Path(__file__).with_name("agent.py")


def add_librarian(product, *quirks):
    command = [sys.executable, "-IS", str(AGENT), *quirks]
    mounts = [str(PUPPET), str(AGENT), str(product.board)]
    name = f"librarian{next(numbers)}"
    return product.add_runner(name, command=command, mounts=mounts, scripted=True)


def send(person, code, runner=None):
    person.post("/librarian/messages", text=script(code), runner=runner)


def last_turn(person):
    return person.get("/librarian")["turns"][-1]


def reply(person):
    eventually(lambda: last_turn(person)["state"] in ("answered", "failed"))
    return last_turn(person)


def talk(person, code, runner=None):
    send(person, code, runner)
    return reply(person)


def confirm(person, proposal):
    return person.http.post(f"/librarian/proposals/{proposal['id']}/confirm")
