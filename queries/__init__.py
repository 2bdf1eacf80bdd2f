"""The read side: SQL over the read models."""
