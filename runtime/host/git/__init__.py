"""Mirrors, worktrees and the one step that touches a user's repository."""
