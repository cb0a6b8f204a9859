"""Agents. They see observations only, never a scenario or its key."""
