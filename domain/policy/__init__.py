"""Which of an agent's calls go to a person, and which Signoff decides."""
