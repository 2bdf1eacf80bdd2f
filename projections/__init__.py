"""The read models: their tables, and how events change them."""
