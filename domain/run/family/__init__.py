"""Runs that work for another Run: an orchestrator's children, a consensus's participants."""
