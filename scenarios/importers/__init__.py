"""Readers that turn a user's own evidence into scenarios."""
