"""Programs that rebuild what the repository ships."""
