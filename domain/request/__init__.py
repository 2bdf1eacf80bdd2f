"""A request is something that a person must decide. `kinds/` has one module for each kind."""
