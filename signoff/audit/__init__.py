"""What is done with an export or a statement, with no server."""
