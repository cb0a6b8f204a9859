"""Rewrites every bundled scenario from its generator."""

from blueteam_env.envs.registry import Registry
from blueteam_env.scenarios.files import write_files


def main() -> None:
    for task in Registry().tasks():
        if file := task.task.file:
            for path in write_files(file.parent, file.stem, task.frozen_files(), force=True):
                print(path)


if __name__ == "__main__":
    main()
