"""Cuts a behaviour to detect, and hidden later events, from a simulated world."""
