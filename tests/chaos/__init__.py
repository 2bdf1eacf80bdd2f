"""Kills real processes while people answer, and judges the result from the agents' own records."""
