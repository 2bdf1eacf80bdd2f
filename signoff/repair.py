"""The process in which the supervisor restarts whatever has died."""

import sys

from domain.refusals import Refusal
from signoff.home import Home
from signoff.stack import Stack

if __name__ == "__main__":
    try:
        Stack(Home.current(), print).repair()
    except Refusal as refusal:
        sys.exit(refusal.advice)
