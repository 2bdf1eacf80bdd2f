"""A dialog: messages to an agent, each of which becomes one turn of its conversation."""
