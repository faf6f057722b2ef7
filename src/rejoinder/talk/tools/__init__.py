"""A task as tools for a language model. See docs/mcp.md."""
