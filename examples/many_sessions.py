"""Play 32 episodes at once, each on its own connection: python examples/many_sessions.py [URL]"""

import asyncio
import sys

from blueteam_env.baselines.host.analyst import analyst
from blueteam_env.client import BlueteamEnv


async def play(url: str, seed: int) -> float:
    async with BlueteamEnv(url) as env:
        result = await env.reset("host/t1_login", seed=seed, view="text")
        agent = analyst(result.observation)  # a generator: observations in, actions out
        result = await env.step(next(agent))
        while not result.done:
            result = await env.step(agent.send(result.observation))
        return float(result.observation.score)


async def main(url: str = "http://127.0.0.1:8000") -> None:
    scores = await asyncio.gather(*(play(url, seed) for seed in range(32)))
    print(f"{len(scores)} episodes, mean score {sum(scores) / len(scores):.3f}")


asyncio.run(main(*sys.argv[1:]))
