"""Agents for the host environment."""
