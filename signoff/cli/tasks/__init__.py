"""Commands for tasks, and for the assistants that help to write them."""
