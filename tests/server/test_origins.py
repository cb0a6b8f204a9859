"""Which web pages may talk to the server. The names are only headers, and are not looked up."""

import httpx
import pytest
from servers import hosted
from sockets import raw_session
from websockets.exceptions import InvalidStatus

OTHER = "https://other.example"


def status(url, headers, method="GET"):
    headers = {name: value.format(port=url.rpartition(":")[2]) for name, value in headers.items()}
    with httpx.Client(trust_env=False, verify=False) as http:
        return http.request(method, f"{url}/state", headers=headers).status_code


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": OTHER},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://127.0.0.1.other.example:{port}"},
        {"Origin": OTHER, "Sec-Fetch-Site": "same-site", "X-Forwarded-Host": "lab.example"},
        {"Host": "other.example"},
        {"Host": "localhost.other.example:{port}"},
        {"Host": "other.example:{port}", "Origin": "http://other.example:{port}"},
        {"Host": "other.example:{port}", "X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_another_site_is_refused(server, headers):
    assert status(server.url, headers) == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://127.0.0.1:{port}"},
        {"Host": "localhost:{port}", "Origin": "http://localhost:{port}"},
        {"Host": "[::1]:{port}", "Origin": "http://[::1]:{port}"},
        {"Host": "lab.example", "Origin": "https://lab.example:8443", "X-Real-IP": "192.0.2.1"},
        {"Origin": "https://lab.example", "X-Forwarded-Host": "lab.example:443, inner"},
        {"Origin": "https://lab.example", "Forwarded": 'for=192.0.2.1;host="lab.example"'},
        {"Origin": "https://lab.example", "Sec-Fetch-Site": "same-origin"},
    ],
    ids=str,
)
def test_its_own_pages_are_served_directly_and_through_proxies(server, headers):
    assert status(server.url, headers) == 200


@pytest.mark.parametrize("path", ["/ws", "/mcp", "/ws?pass=guess"])
def test_another_site_gets_no_socket(server, path):
    url = server.ws_url.replace("/ws", path)
    with pytest.raises(InvalidStatus, match="403") as refusal, raw_session(url, origin=OTHER):
        pass
    assert b"BLUETEAM_ORIGINS" in refusal.value.response.body


def test_a_listed_origin_may_ask_first_and_read_the_answer(configure):
    configure(origins="http://localhost:3000, HTTPS://Other.example:443/", token="t")
    asking = {"Origin": OTHER, "Access-Control-Request-Method": "POST"}
    bearer = {"Authorization": "Bearer t"}
    with hosted() as url:
        assert status(url, asking, "OPTIONS") == 200
        reply = httpx.get(f"{url}/state", headers=bearer | {"Origin": OTHER}, verify=False)
        assert reply.headers["access-control-allow-origin"] == OTHER
        assert status(url, bearer | {"Host": "other.example"}) == 200
        assert status(url, bearer | {"Origin": "http://other.example"}) == 403
        with raw_session(f"ws{url[4:]}/ws", origin=OTHER, additional_headers=bearer) as session:
            assert session.state()["step_count"] == 0


def test_a_server_on_every_interface_answers_to_any_name_as_a_space_must(monkeypatch):
    monkeypatch.setenv("UVICORN_HOST", "0.0.0.0")  # what it is told; it listens on loopback
    monkeypatch.setenv("SPACE_HOST", "me-blue.example")
    with hosted() as url:
        assert status(url, {"Host": "lab.example", "Origin": "https://lab.example"}) == 200
        assert status(url, {"Origin": "https://me-blue.example"}) == 200
        assert status(url, {"Host": "lab.example", "Origin": OTHER}) == 403
