"""Writes rules for real servers: as Express middleware, or as nginx configuration."""
