"""Agents for the incident environment, made of those of the other three."""
