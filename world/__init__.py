"""A simulated organisation: its people, its intruders, and the sensors that watch both."""
