"""One execution of a task through a pinned Flow."""
