"""The `blueteam` command."""
