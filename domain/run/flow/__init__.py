"""A Run's way through its Flow: attempts, their steps, and routing between nodes."""
