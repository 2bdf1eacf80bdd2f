"""A sample repository, and a scripted agent that fixes it."""
