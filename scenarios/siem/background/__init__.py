"""Adds the world's intruder, and its twins, to a user's own logs."""
