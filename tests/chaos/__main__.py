import argparse
import sys
import time
from functools import partial

from tests.chaos.storm import storm
from tests.chaos.verdict import faults, report

parser = argparse.ArgumentParser(prog="python -m tests.chaos")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--answers", type=int, default=1000, help="at least this many")
parser.add_argument("--promotion-kills", type=int, default=60, help="at most this many more")
options = parser.parse_args()
if min(options.kills, options.answers) < 1:
    parser.error("--kills and --answers must be at least 1")

start = time.monotonic()
facts = storm(
    options.seed,
    options.kills,
    options.answers,
    options.promotion_kills,
    partial(print, file=sys.stderr),
)
print(f"Seed {options.seed}, {time.monotonic() - start:.0f} s\n{report(facts)}")
complete = len(facts.kills) >= options.kills and len(facts.answers) >= options.answers
if not complete:
    print("It ended early, since answers were no longer accepted.")
sys.exit(not complete or any(faults(facts).values()))
