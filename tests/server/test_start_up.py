import subprocess
import sys

SCRIPT = """
import importlib.util, sys
import blueteam_env.server.app
print(sorted({"gradio", "numpy", "openai", "pandas", "scapy"} & sys.modules.keys()))
print(importlib.util.find_spec("gradio").name)
"""


def test_the_server_loads_no_heavy_library_that_it_does_not_use_and_hides_none():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout.split() == ["[]", "gradio"], done.stderr
