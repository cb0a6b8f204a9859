"""Incidents: one intrusion, told once and rendered at the gateway, on the wire and on the host."""
