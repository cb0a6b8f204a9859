"""Cuts an intrusion that is under way from a simulated world."""
