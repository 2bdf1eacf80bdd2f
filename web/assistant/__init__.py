"""Assistants: the MCP server, and what the librarian may do with its tools."""
