"""The generators' data files: those under `scenarios/`, and those that they share with `world/`."""

from pathlib import Path

from blueteam_env.world.wordlists import ROOT, DataFiles

_FILES = DataFiles(Path(__file__).parent, ROOT)
text, lines, words, table = _FILES.text, _FILES.lines, _FILES.words, _FILES.table
