"""`make simulate`: the long search. It fails if a promise breaks, or a state is never reached."""

import argparse
import os
import sys
import time
from functools import partial
from multiprocessing import Pool

from tests.simulation.history import Failure, History
from tests.simulation.search import INTERESTING, search


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--histories", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0, help="another seed plays other histories")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--replay", type=int, metavar="SEED", help="print one history's steps")
    options = parser.parse_args()
    if options.replay is not None:
        return replay(options.replay)
    start = time.monotonic()
    with Pool(options.processes) as pool:
        found = search(options.histories, options.seed, partial(with_progress, pool))
    if found.failure:
        return f"{found.failure}\nFound after {found.histories:,} histories."
    print("histories  that reached")
    for state in INTERESTING:
        print(f"{found.reached[state]:9,}  {state}")
    seconds = time.monotonic() - start
    print(f"\n{found.histories:,} histories in {seconds:.0f} s, and no promise was broken.")
    return f"Never reached: {'; '.join(found.missed)}" if found.missed else None


def with_progress(pool, play, rounds):
    for done, found in enumerate(pool.imap(play, rounds), 1):
        if done % 10 == 0:
            print(f"{done / len(rounds):.0%}", file=sys.stderr)
        yield found


def replay(seed):
    try:
        print(History(seed).play().story)
    except Failure as failure:
        if not failure.promise:
            raise  # It is an error in the code, and its traceback says where.
        return str(failure)
    return None


if __name__ == "__main__":
    sys.exit(main())
