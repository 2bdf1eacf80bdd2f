"""Diffs between the trees in a mirror, at a cost that follows what is shown."""
