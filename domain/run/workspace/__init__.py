"""The Run's worktree: its base, its set-up and the tree that it holds."""
