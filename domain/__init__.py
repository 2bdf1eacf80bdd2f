"""The pure rules: events, state and decisions. Nothing here reads a clock or does I/O."""
