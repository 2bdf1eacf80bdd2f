"""Notifications: the channels, their addresses, and what each is told."""
