"""Play one episode on a running server: python examples/client_loop.py [URL]"""

import re
import sys

from blueteam_env.client import BlueteamEnv

url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"

with BlueteamEnv(url) as env:
    env.reset("gateway/easy", view="text")
    traffic = env.step({"action_type": "query_traffic", "group_by": "ip"}).observation.output
    busiest = re.findall(r"\d+\.\d+\.\d+\.\d+", traffic)[0]
    env.step({"action_type": "add_rate_limit", "target_ip": busiest})
    result = env.step({"action_type": "submit_report"})
    print(f"blocked {busiest}, score {result.observation.score:.3f}")
