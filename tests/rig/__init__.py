"""What tests drive the real product with."""
