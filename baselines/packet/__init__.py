"""Agents for the packet environment."""
