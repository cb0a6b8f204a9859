from blueteam_env import make
from blueteam_env.client import RemoteEnv
from blueteam_env.envs.host.models import ForensicReport


def test_a_dictionary_may_hold_a_model_on_the_wire_as_in_process(server):
    report = ForensicReport(compromised_user="alice")
    with RemoteEnv(server.url) as remote:
        for env in (make(), remote):
            env.reset("t1_login")
            assert env.step({"action_type": "submit_report", "report": report}).score == 0.5
