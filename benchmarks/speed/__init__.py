"""`make bench`: the server beside two that do nothing, and each speed target."""
