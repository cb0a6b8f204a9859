"""Endless tasks on a user's own evidence."""
