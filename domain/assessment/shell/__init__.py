"""The shell's language: how a command is read, expanded and followed."""
