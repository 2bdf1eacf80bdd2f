"""A deterministic simulation of delivering answers, which drives the production code.

Real: the command handlers, Courier, Desk, Journal and Conversation. Simulated: the asynchronous
shells around them (server.py, host.py), the agents, the people, the network and the clock.
history.py plays one history from a seed, judge.py holds the promises, and search.py plays many.
"""
