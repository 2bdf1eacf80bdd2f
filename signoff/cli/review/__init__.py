"""Commands for reviewing a Run, changing its work by hand, and landing it."""
