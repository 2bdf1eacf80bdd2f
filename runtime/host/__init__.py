"""The process that owns worktrees and agents. It knows no database, and speaks only NATS."""
