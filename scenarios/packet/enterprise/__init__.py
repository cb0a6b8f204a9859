"""packet/enterprise: a capture from the core switch of a simulated organisation."""
