"""What the reference analysts' episodes cost in tokens. It needs the `train` extra.

python benchmarks/tokens.py [--tokenizer NAME] [-n 30]
"""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Any

import typer
from transformers import AutoTokenizer
from trl.chat_template_utils import qwen2_5_chat_template, supports_tool_calling

from blueteam_env import make
from blueteam_env.baselines.agent import play
from blueteam_env.envs.environment import resolve
from blueteam_env.envs.registry import RegisteredTask, default_registry
from blueteam_env.training.demonstrations import analyst_of, demonstration

_HEADROOM = 1.5  # a learner wanders more than the analyst does
_COLUMNS = "task|steps|prompt|completion, mean|longest|`max_completion_length`|observation"


@dataclass(frozen=True)
class Cost:
    """One episode's tokens."""

    prompt: int  # the system prompt, the tools, the brief and the first look
    completion: int  # all that follows: calls and their results
    observations: list[int]  # each whole text-view observation as JSON, the first included


def measure(tokenizer: Any, task: RegisteredTask, seed: int) -> Cost:
    row = demonstration(task.id, seed)

    def length(messages: list[Any], **options: bool) -> int:
        return len(tokenizer.apply_chat_template(messages, row["tools"], **options)["input_ids"])

    prompt = length(row["messages"][:2], add_generation_prompt=True)
    env = make(task.id)
    first = env.reset(seed=seed, view="text")
    seen = [first, *(each for _, each in play(resolve(analyst_of(task)), env, first))]
    observations = [len(tokenizer.encode(each.model_dump_json())) for each in seen]
    return Cost(prompt, length(row["messages"]) - prompt, observations)


def table_row(task: RegisteredTask, costs: list[Cost]) -> str:
    longest = max(cost.completion for cost in costs)
    figures = [
        fmean(cost.prompt for cost in costs),
        fmean(cost.completion for cost in costs),
        longest,
        math.ceil(longest * _HEADROOM / 1024) * 1024,
        fmean(tokens for cost in costs for tokens in cost.observations),
    ]
    steps = fmean(len(cost.observations) - 1 for cost in costs)
    return _line([f"`{task.id}`", f"{steps:.1f}", *(f"{figure:,.0f}" for figure in figures)])


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main(
    name: Annotated[str, typer.Option("--tokenizer")] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    n: Annotated[int, typer.Option("-n", min=1, help="Train scenarios of each task.")] = 30,
) -> None:
    """Print a Markdown table with a row for each task."""
    tokenizer = AutoTokenizer.from_pretrained(name, model_max_length=1 << 30)
    if not supports_tool_calling(tokenizer):
        tokenizer.chat_template = qwen2_5_chat_template
    columns = _COLUMNS.split("|")
    print(_line(columns), _line(["---"] + ["---:"] * (len(columns) - 1)), sep="\n")
    for task in default_registry().tasks():
        if task.task.generator and task.environment.analyst:
            print(table_row(task, [measure(tokenizer, task, seed) for seed in range(n)]))


if __name__ == "__main__":
    typer.run(main)
