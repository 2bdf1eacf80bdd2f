"""The messages between the server and a host."""
