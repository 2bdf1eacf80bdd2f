"""All of the host's git: its own repositories, the Runs' worktrees, and the user's repository."""
