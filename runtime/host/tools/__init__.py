"""The MCP server that Signoff gives each agent, so that any of them can ask a person."""
