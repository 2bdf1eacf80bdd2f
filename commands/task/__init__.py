"""What people do to a task."""
