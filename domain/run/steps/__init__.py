"""The steps of an attempt: what each is given, and what its end means."""
