"""Agents for the gateway environment."""
