"""The four real agents, in the sandbox, against a scripted model. Run `make test-agents`."""
