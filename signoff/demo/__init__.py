"""A sample repository, and a scripted agent that works on it."""
