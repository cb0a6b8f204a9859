"""Episode files with chosen scores."""

from blueteam_env.evaluation.records import AgentRecord, EpisodeRecord


def write_run(path, model, scores, **fields):
    """`scores` has, for each task, the scores of each scenario's repeats."""
    records = [
        EpisodeRecord(
            task_id=task_id,
            split="test",
            index=index,
            repeat=repeat,
            agent=AgentRecord(name="llm", model=model),
            score=score,
            **{"score_breakdown": {"techniques": ["T1078", *["T1070.002"] * index]}} | fields,
        )
        for task_id, scenarios in scores.items()
        for index, repeats in enumerate(scenarios)
        for repeat, score in enumerate(repeats)
    ]
    path.write_bytes(b"".join(each.line() for each in records))
    return path
