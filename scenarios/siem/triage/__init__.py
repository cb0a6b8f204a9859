"""Queues of alerts, cut from the simulated world."""
