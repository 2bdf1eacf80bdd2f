"""Diffs between the trees in a store, at a cost that follows what is shown."""
