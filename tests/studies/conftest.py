import pytest

from tests.rig.flows import agent, command, human, source
from tests.rig.product import Run, eventually, numbers, script

WORK = """
who = os.environ['WHO']
write('answer.txt', '42\\n' if who == 'right' else '<b>41</b>\\n')
subprocess.run(f'git add -A && git commit -qm "Made by {who}"', shell=True, check=True)
if who == 'right':
    update('usage_update', used=1, size=9, cost={'amount': 0.25, 'currency': 'USD'})
"""
FLOW = source(
    agent("work", WORK, "built"), command("built", "true", "review", type="check"), human("review")
)


class Bench:
    """A task, and two runners: one solves it and reports its cost, and one does neither."""

    def __init__(self, product):
        self.product = product
        self.repository = product.repository()
        self.project = product.project(self.repository, FLOW, test="grep -q 42 answer.txt")
        self.right, self.wrong = (self.runner(who) for who in ("right", "wrong"))
        task = {"title": "Answer", "prompt": "See the log", "runner": self.right}
        made = product.post(f"/projects/{self.project}/tasks", **task)
        self.task = f"/tasks/{made['id']}"
        self.key = product.get(self.task)["key"]

    def runner(self, who):
        return self.product.add_runner(f"{who}{next(numbers)}", env={"WHO": who})

    def judging(self, code):
        """Criteria that make the puppet give the `score` and `reasons` that the code sets."""
        said = "json.dumps({'score': score, 'reasons': reasons})"
        return script(f"{code}\nsay('```json signoff:output\\n' + {said} + '\\n```')")

    def open(self, **terms):
        terms = {"runners": [self.right, self.wrong]} | terms
        number = self.product.post(f"{self.task}/studies", **terms)["id"]
        self.study = f"{self.task}/studies/{number}"

    def reaches(self, state):
        """Gives the candidates, in the order of their launch."""
        eventually(lambda: self.product.get(self.study)["state"] == state)
        found = self.product.get(self.study)["candidates"]
        return sorted(found, key=lambda each: each["exhibit"]["number"])

    def run(self, candidate):
        return Run(self.product, candidate["run"])


@pytest.fixture
def bench(product):
    return Bench(product)
