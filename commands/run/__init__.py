"""All that moves a Run: people, the host and the clock."""
