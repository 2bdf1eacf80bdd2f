"""A deterministic simulation of delivering answers, which drives the production code.

Real: the command handlers, RetrySchedule, OrderHandler, Journal and Conversation. Simulated: the
asynchronous shells around them (server.py, host.py), the agents, people, network and clock.
history.py plays one history from a seed, judge.py holds the promises, and search.py plays many.
"""
