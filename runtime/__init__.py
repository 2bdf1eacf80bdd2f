"""Everything with a side effect: the relay, delivery, timers, embedded services and the host."""
