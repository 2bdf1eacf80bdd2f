"""What a Run's agents may do and reach without asking."""
