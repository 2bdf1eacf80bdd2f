"""What a Run has used, and its budgets and limits."""
