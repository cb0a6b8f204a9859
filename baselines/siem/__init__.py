"""Scripted agents for the siem tasks."""
