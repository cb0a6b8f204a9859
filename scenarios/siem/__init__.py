"""Hunts through an organisation's logs, cut from the simulated world."""
