spec_version: 1
name: blueteam_env
version: 0.1.0
description: Defensive security tasks for AI agents on packet captures, Linux hosts and API gateways
type: space
runtime: fastapi
app: server.app:app
port: 8000
validation:
  reward:
    # Of one step. A shaped step can undo earlier ones; an episode's rewards sum to between 0 and 1.
    range: [-2.0, 2.0]
    oracle_tolerance: 0.0
    floor_margin: 0.5
  resources:
    cpu: 1.0
    memory_mb: 3072
    disk_mb: 4096
    episode_timeout_s: 900.0
  capabilities:
    verifier:
      kind: reward_channel
    task_api: true
  types:
    tags: [security, forensics]
