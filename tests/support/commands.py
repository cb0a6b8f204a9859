"""The command line in this process, which saves a test the interpreter's start."""

from typer.testing import CliRunner

from blueteam_env.cli.main import app


def command(*arguments, stdin=None, status=0):
    """What it printed on stdout. Bad input raises its `BlueteamError`."""
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout
