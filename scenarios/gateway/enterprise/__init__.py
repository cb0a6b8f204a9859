"""gateway/enterprise: the public site of the simulated organisation, in ten levels."""
