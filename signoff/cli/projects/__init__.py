"""Commands that set up projects, and the Flows, rules, runners and secrets that they use."""
