"""Launch → the agent's prompt, on a repository of 10,000 files"""

import json
import subprocess
import time

from benchmarks.installation import COMMAND, installation, noted
from benchmarks.result import Figure, milliseconds, percentile, scaled
from tests.rig.product import Run, script

FILES, ROUNDS = 10_000, 5
BODY = "".join(f"def step_{n}(value):\n    return value + {n}\n" for n in range(50))


def measure(size: float) -> list[Figure]:
    names = (f"package_{n // 50:03}/module_{n:04}.py" for n in range(scaled(FILES, size)))
    with installation() as product:
        repository = product.repository({name: f"# {name}\n{BODY}" for name in names})
        repository.git("gc", "--quiet")
        project, file, rounds = product.project(repository), product.board / "prompted", []
        for n in range(1 + ROUNDS):
            plain = milliseconds(repository.git, "worktree", "add", product.folder / f"plain-{n}")
            prompt = script(f"note({str(file)!r}, {n}); ask('touch a')")
            task = product.post(f"/projects/{project}/tasks", title="A task", prompt=prompt)
            began = time.monotonic()
            run = Run(product, product.post(f"/tasks/{task['id']}/runs")["id"])
            launch = (noted(file, n + 1)[str(n)] - began) * 1000
            run.request()
            run.do("stop")
            rounds.append((launch, plain, milliseconds(_start_agent)))
    launch, plain, agent = (percentile(each[1:], 50) for each in zip(*rounds, strict=True))
    return [
        Figure("launch → prompt, p50", launch, "ms"),
        Figure("`git worktree add`, p50", plain, "ms"),
        Figure("the agent's own start, p50", agent, "ms"),
        Figure("less the agent's start, against git", (launch - agent) / plain, "×", at_most=2),
    ]


def _start_agent() -> None:
    calls = (json.dumps({"id": 0, "method": each}) for each in ("initialize", "session/new"))
    subprocess.run(COMMAND, input="\n".join(calls).encode(), capture_output=True, check=True)
