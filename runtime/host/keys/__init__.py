"""Keeps API keys outside the sandbox: the agent gets a placeholder, and a gateway adds the key."""
