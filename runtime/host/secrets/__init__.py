"""Finds the secrets that only a host knows, and keeps all secrets out of outgoing commits."""
