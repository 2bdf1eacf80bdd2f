import sqlite3
from contextlib import closing

from runtime.host.journal import STAGED_LENGTH_MAX, Journal
from runtime.host.transcript import Transcript
from schemas.host.orders import JobId
from schemas.mask import Mask


def test_what_an_agent_says_counts_as_backlog_while_no_batch_is_sent():
    with closing(sqlite3.connect(":memory:")) as db:
        journal = Journal(db, "epoch", lambda _: None, lambda: None)
        transcript = Transcript(JobId(project="p", run="r", number=1), journal, Mask(), lambda: 0)
        transcript.append("message", "A few words wait for the next batch.")
        assert not journal.backlog
        for _ in range(1000):
            transcript.append("message", "x" * 1000)
        assert journal.backlog > 1_000_000 - STAGED_LENGTH_MAX
