"""Runs agents over tasks, reports on them, and audits the rewards."""
