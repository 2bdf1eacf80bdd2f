"""Notification channels, their addresses, and the messages that are sent to them."""
