"""Ask the agent: a person at a review or a form puts a question to the Run's agent."""
