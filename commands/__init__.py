"""The write side: the ledger, and one small handler for each use case."""
