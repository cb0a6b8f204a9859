"""The ASGI app. `uvicorn server.app:app` loads this file under a second name, so it stays small."""

from blueteam_env.server.without_gradio import import_openenv

import_openenv()

from blueteam_env.server.build import create_app  # noqa: E402

app = create_app()


def main() -> None:
    """`uv run server`: `blueteam serve`, listening on every interface as OpenEnv expects."""
    from blueteam_env.server.launch import launch

    launch(host="0.0.0.0")


if __name__ == "__main__":
    main()
