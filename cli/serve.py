"""`blueteam serve`."""


def serve() -> None:
    """Run the server."""
