"""A Flow, once its file has been read and checked."""
