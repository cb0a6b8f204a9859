"""Real Express and real nginx on loopback, behind exported rules."""

import http.client
import os
import subprocess
import time
from contextlib import closing, contextmanager

from programs import program
from servers import free_port

_APP = """
const app = require("express")();
app.set("trust proxy", JSON.parse(process.env.TRUST_PROXY ?? "1"));
app.use(require("./rules.cjs"));
app.use((req, res) => res.sendStatus(204));
app.listen(Number(process.argv[2]), "127.0.0.1");
"""
# `return` would answer before limit_req is asked, so the page comes from a content handler.
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; keepalive_requests 100000;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;
    include rules.conf;
    server {{
        listen 127.0.0.1:{port};
        if ($blueteam_blocked) {{ return 403; }}
        location / {{ empty_gif; }}
    }}
}}
"""


@contextmanager
def guarded(target, rules_text, folder, cache):
    """A server that enforces the rules, as a function from a request to 403, 429 or None."""
    port = free_port()
    start = _express if target == "express" else _nginx
    process = start(rules_text, folder, port, cache)
    try:
        with closing(_connect(process, port)) as connection:
            yield lambda request: _refusal(connection, request)
    finally:
        process.terminate()
        process.wait()


def _express(rules_text, folder, port, cache):
    npm = program("npm")
    home = cache.mkdir("express")
    if not (home / "node_modules" / "express").is_dir():
        install = [npm, "install", "--no-audit", "--no-fund", "--ignore-scripts", "express@5"]
        subprocess.run([*install, "--prefix", home], check=True, timeout=280)
    (folder / "rules.cjs").write_text(rules_text)
    (folder / "app.cjs").write_text(_APP)
    env = os.environ | {"NODE_PATH": str(home / "node_modules")}
    return subprocess.Popen([program("node"), "app.cjs", str(port)], cwd=folder, env=env)


def _nginx(rules_text, folder, port, _cache):
    nginx = program("nginx")
    (folder / "rules.conf").write_text(rules_text)
    (folder / "nginx.conf").write_text(_NGINX.format(port=port))
    return subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"])


def _connect(process, port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            connection.connect()
            return connection
        except ConnectionRefusedError:
            time.sleep(0.02)
    raise AssertionError("the server did not start")


def _refusal(connection, request):
    headers = {"X-Forwarded-For": request.ip}
    if request.user_agent:
        headers["User-Agent"] = request.user_agent.encode()
    connection.request(request.method, request.target, headers=headers)
    with connection.getresponse() as response:
        response.read()
    assert response.status in (200, 204, 405, 403, 429), request
    return response.status if response.status in (403, 429) else None
