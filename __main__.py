"""`python -m blueteam_env` is the `blueteam` command."""

from blueteam_env.cli.main import main

main()
