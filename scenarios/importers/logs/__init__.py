"""Reads a user's logs into the tables of the siem tasks."""
