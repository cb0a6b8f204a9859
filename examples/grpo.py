"""Reinforce a model that can call tools. It takes any option of TRL's GRPOConfig.

python examples/grpo.py runs/sft gateway/easy --max_completion_length 2048 --output_dir runs/grpo
"""

import sys

from transformers import HfArgumentParser
from trl import GRPOConfig, GRPOTrainer

from blueteam_env.training import environment_factory, task_dataset

model, tasks, *options = sys.argv[1:]
(config,) = HfArgumentParser(GRPOConfig).parse_args_into_dataclasses(options)
trainer = GRPOTrainer(
    model,
    args=config,
    train_dataset=task_dataset(tasks, n=1000),
    environment_factory=environment_factory(tasks),
)
trainer.train()
trainer.save_model()
