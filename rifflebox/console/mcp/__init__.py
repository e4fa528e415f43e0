"""The MCP server. Only `server` needs the SDK."""
