"""The one path from a decision to the event store."""
