"""What stands between a stranger and a session."""
