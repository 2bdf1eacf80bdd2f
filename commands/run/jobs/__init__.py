"""What a Run orders from its host, and what comes back."""
