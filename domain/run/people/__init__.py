"""Where a Run meets people: what it asks, and what they can do to it."""
