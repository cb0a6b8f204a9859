"""How the importers scale: `python -m blueteam_env.benchmarks.imports.<kind>`."""
