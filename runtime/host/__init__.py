"""The host: the process that owns worktrees and agents. It has no database but its journal.

The host speaks to the server only over NATS. Start reading at `service.py`, which passes orders to
`order_handler.py` and `jobs.py`. `delivery.py` explains how an answer reaches an agent.
"""
