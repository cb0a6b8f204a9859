"""Cuts a queue of alerts from a simulated world."""
