"""A language model small enough to train in seconds, made from nothing but the given text."""

import os
import subprocess
import sys

from servers import ROOT

# TRL reports its use to the Hub unless told not to, and these tests download nothing.
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "TRL_EXPERIMENTAL_SILENCE": "1"}
ON_CPU = {"use_cpu": True, "bf16": False, "activation_checkpointing": False, "save_strategy": "no"}


def save_tiny_model(folder, text):
    """Random weights, and a tokenizer whose chat template knows nothing of tools."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed
    from trl.chat_template_utils import smollm2_chat_template

    pieces = ByteLevelBPETokenizer()
    marks = ["<|pad|>", "<|im_start|>", "<|im_end|>"]
    pieces.train_from_iterator([text], 2000, 1, show_progress=False, special_tokens=marks)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer,
        pad_token="<|pad|>",
        eos_token="<|im_end|>",
        chat_template=smollm2_chat_template,
    )
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=96,
        intermediate_size=192,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=32_768,
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    set_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def run_example(name, *arguments, **options):
    """Run a script in examples/ to a good end, and return what it printed."""
    flags = [part for flag, value in options.items() for part in (f"--{flag}", value)]
    command = [sys.executable, *map(str, [ROOT / "examples" / name, *arguments, *flags])]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | OFFLINE)
    assert done.returncode == 0, done.stderr
    return done.stdout
