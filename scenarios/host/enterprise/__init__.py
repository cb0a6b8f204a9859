"""host/enterprise: one server of the simulated organisation, after weeks of change."""
