"""A person takes over a Run's worktree, and later hands it back."""
