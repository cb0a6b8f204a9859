"""Breached Linux hosts: the scenario, its file format and its generator."""
