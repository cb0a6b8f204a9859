"""Gateway scenarios: the file format, and the generator of applications and their attackers."""
