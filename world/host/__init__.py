"""Weeks in the life of one Linux server: its software, its upkeep, and all who work on it."""
