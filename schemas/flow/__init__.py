"""The Flow file, and how it becomes a Flow."""
