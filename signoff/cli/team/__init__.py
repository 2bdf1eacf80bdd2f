"""Commands for people, their tokens and their notifications."""
