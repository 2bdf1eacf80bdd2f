"""What a later release must still read, and the tools that keep the record of it."""
