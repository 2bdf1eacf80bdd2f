"""One module for each row of the table. Its `measure` takes the share of the full size."""
