"""Diffs between the trees in a store. Their cost follows what is shown, not what has changed."""
