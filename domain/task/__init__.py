"""A wanted outcome, and all that stands between it and its launch."""
