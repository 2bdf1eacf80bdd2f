"""The kills. The seed fixes their order and their delays; what each one hits is up to the race."""

import math
import random
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from tests.chaos import agent
from tests.chaos.landings import Targets
from tests.chaos.people import People
from tests.chaos.traps import FETCH, UPDATE, Traps
from tests.chaos.verdict import Facts
from tests.rig.forges import GitHub
from tests.rig.product import Product, Run, eventually

VICTIMS = ("server", "host", "agent", "nats", "postgres", "nats and its folder")
STUCK_SECONDS = 60


def storm(seed, kills, answers, promotion_kills, say=lambda text: None):
    with Product(remote_poll_seconds=0.2) as product, GitHub() as forge:
        traps = Traps(product)
        product.up()
        command = [sys.executable, "-IS", agent.__file__, str(product.board)]
        product.add_runner("recorder", command=command)
        facts = Storm(product, Targets(product, forge, traps), traps, seed, say).run(
            kills, answers, promotion_kills
        )
        product.cli("down")
        facts.processes += _described(product.processes())
        return facts


class Storm:
    def __init__(self, product, targets, traps, seed, say):
        self._product, self._targets, self._say = product, targets, say
        self._traps, self._chance = traps, random.Random(seed)
        self._people = People(product, targets, seed, say)
        self._facts = Facts()

    def run(self, kills, answers, promotion_kills):
        people, facts, product = self._people, self._facts, self._product
        with ThreadPoolExecutor(1) as thread:
            self._working = thread.submit(people.work)
            try:
                self._strike_all(kills, math.ceil(answers / kills))
                people.launching, people.allowance = False, math.inf
                if self._wait(lambda: not people.live_runs):
                    self._targets.move()
                    self._strike_git(math.ceil(promotion_kills / 12))
                self._strike_promotions(promotion_kills)
            finally:
                people.present = False
        self._working.result()
        facts.statuses = {id: Run(product, id)["status"] for id in people.runs}
        facts.answers, facts.crashes = people.answers(), people.crashes
        facts.hearings = [each for path in product.board.iterdir() for each in agent.hearings(path)]
        facts.landings, facts.harm = self._targets.landings(people.runs), self._targets.harm()
        for id in people.runs:
            facts.processes += _described(Run(product, id).processes())
        return facts

    def _strike_all(self, kills, answers_each):
        """Each kill comes just after an answer, with more on the way. Some come in pairs."""
        people, chance, victims = self._people, self._chance, []
        while len(victims) < kills:
            victims += chance.sample(VICTIMS, len(VICTIMS))
        del victims[kills:]
        while victims:
            group = [victims.pop()]
            if victims and chance.random() < 0.3 and _can_follow(group[0], victims[-1]):
                group.append(victims.pop())
            share = answers_each * len(group)
            due = people.allowance + (chance.randint(1, share) if victims else share)
            people.allowance += share
            if not self._wait(lambda due=due: len(people.accepted) >= due):
                return
            for victim in group:
                time.sleep(chance.uniform(0, 0.03))
                self._kill(victim)
            if group != ["agent"]:
                time.sleep(chance.uniform(0, 0.3))
                self._product.cli("up", "--detach")

    def _strike_git(self, rounds):
        """Promotions begin. The host and all its git commands die while one of them is held."""
        people = self._people
        for name in (FETCH, UPDATE) * rounds:
            self._traps.arm(name)
            self._product.cli("up", "--detach")
            people.promoting = True
            self._wait(lambda: self._traps.has_sprung() or people.landed == people.runs.keys())
            if self._traps.has_sprung():
                commands = self._product.process("host").children(recursive=True)
                self._kill("host")
                for each in commands:
                    with suppress(psutil.Error):
                        each.kill()
                self._facts.git_kills.append(name)
            self._traps.disarm(name)
        self._product.cli("up", "--detach")
        people.promoting = True

    def _strike_promotions(self, kills):
        """Each kill comes a moment after some promotion has begun a job. Most hit the host."""
        people = self._people
        for n in range(kills):
            jobs = self._promotion_jobs()
            self._wait(
                lambda jobs=jobs: (
                    self._promotion_jobs() > jobs or people.landed == people.runs.keys()
                )
            )
            if people.landed == people.runs.keys():
                break
            time.sleep(self._chance.uniform(0, 0.25))
            self._kill(
                self._chance.choice(["server", "nats", "postgres"]) if n % 3 == 2 else "host"
            )
            self._facts.promotion_kills += 1
            self._product.cli("up", "--detach")
        for count in range(1, len(people.runs) + 1):
            if not self._wait(lambda count=count: len(people.landed) >= count):
                break

    def _promotion_jobs(self):
        sql = "SELECT count(*) FROM events WHERE topic = 'run.job_ordered'"
        with self._product.database() as database:
            return database.execute(sql).fetchone()[0]

    def _kill(self, victim):
        run = None
        if victim == "agent":
            run = eventually(self._kill_an_agent)
        else:
            self._product.kill(victim.split()[0])
        if victim == "nats and its folder":
            shutil.rmtree(self._product.home.path / "nats")
        self._facts.kills.append((victim, run))
        self._say(
            f"kill {len(self._facts.kills)}: {victim}, at {len(self._people.accepted)} answers"
        )

    def _kill_an_agent(self):
        with suppress(psutil.Error):
            below = self._product.process("host").children(recursive=True)
            if agents := [each for each in below if each.cmdline()[1:2] == ["-IS"]]:
                victim = random.choice(agents)
                run = Path(victim.cwd()).parent.name
                victim.kill()
                return run
        return None

    def _wait(self, condition):
        """Gives up if the Runs are stuck, and leaves it to the verdict to name them."""
        deadline = time.monotonic() + STUCK_SECONDS
        while not condition():
            if self._working.done() or time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        return True


def _can_follow(first, second):
    """While a part is down no new agent starts, so there may be none to kill."""
    return second != "agent" and first.split()[0] != second.split()[0]


def _described(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found.append(f"{process.pid} {' '.join(process.cmdline()):.200}")
    return found
