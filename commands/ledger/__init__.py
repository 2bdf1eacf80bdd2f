"""The ledger: the one path from a decision to the event store.

Read it in this order:

- `transaction.py`: what a handler reads from and appends to.
- `writer.py`: runs handlers in turn, and commits them in batches.
- `store.py`: the `eventsourcing` Application, which saves a batch and loads streams.
- `mapper.py` and `recorder.py`: how that Application turns events into rows, and writes them.
- `turns.py`: the check that keeps the decisions of several servers in one order.
- `snapshots.py`, `side_tables.py` and `migrations.py`: the tables beside the events.
"""
