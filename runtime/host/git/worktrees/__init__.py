"""Each Run's private clone: how it is created, snapshotted and restored."""
