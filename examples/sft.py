"""Warm a model up on demonstrations. It takes any option of TRL's SFTConfig.

blueteam dataset --tasks gateway/easy --out demos.jsonl
python examples/sft.py HuggingFaceTB/SmolLM2-135M-Instruct demos.jsonl --output_dir runs/sft
"""

import sys
from pathlib import Path

from datasets import load_dataset
from transformers import AutoTokenizer, HfArgumentParser
from trl import SFTConfig, SFTTrainer
from trl.chat_template_utils import qwen3_template, supports_tool_calling

model, demonstrations, *options = sys.argv[1:]
# Train on the analyst's turns alone, and on all of them: TRL's default cuts off the report.
parser = HfArgumentParser(SFTConfig)
parser.set_defaults(assistant_only_loss=True, max_length=None)
(config,) = parser.parse_args_into_dataclasses(options)

tokenizer = AutoTokenizer.from_pretrained(model)
if not supports_tool_calling(tokenizer):
    tokenizer.chat_template = Path(__file__).with_name("chatml_tools.jinja").read_text()
    tokenizer.response_template = qwen3_template  # reads the same <tool_call> tags

dataset = load_dataset("json", data_files=demonstrations, split="train")
trainer = SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)
trainer.train()
trainer.save_model()
