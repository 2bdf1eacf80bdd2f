"""A task is an outcome that somebody wants, with its settings, relations and schedule."""
