"""Packet scenarios: a capture and the attack campaigns in it."""
