"""A Run's launch, its pauses and its end."""
