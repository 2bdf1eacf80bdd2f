"""All that acts: the relay, the dispatcher, embedded services and the host."""
