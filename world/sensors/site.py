"""The gateway's full log of the public site, and the list of its partners."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_plus

from blueteam_env.world.dice import Dice
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.site.shop import WebRequest
from blueteam_env.world.site.traffic import Approval

Row = tuple[Any, ...]


def request_row(dice: Dice, event_id: int, host: str, event: WebRequest) -> Row:
    """In the order of the columns of `requests`, in evidence/gateway/data/tables.toml."""
    client, session, previous = event.client, event.session, event.previous
    rtt = client.tcp_rtt * (1 + 0.2 * dice.random())
    fetched = "same-origin" if event.number else "none"
    order = client.header_order
    return (
        *(event_id, timestamp(event.at), host),
        *("POST" if event.body else "GET", event.endpoint, event.path),
        *(event.query, event.query and unquote_plus(event.query), event.body),
        *(event.status, event.size),
        *(event.ip, client.uplink.isp, client.network_type, client.uplink.country, client.tcp_os),
        *(round(rtt), round(rtt + client.relay_delay + 1 + 14 * dice.random())),
        *(client.ja4, client.http_version, client.user_agent, client.hints, client.platform),
        None if "sec-fetch-site" not in order else fetched,
        *(client.language, client.encoding, event.referer, session.cookies),
        order if event.referer else order.replace(",referer", ""),
        *(session.client_id, session.name, session.ip),
        int(event.at - session.issued),
        session.earlier + event.number,
        None if previous is None else round(event.at - previous, 1),
        event.account,
    )


def partner_rows(approvals: Iterable[Approval]) -> list[Row]:
    return sorted(
        (
            *(each.name, each.purpose, each.endpoint, each.client_id, each.addresses),
            *(timestamp(each.starts)[:10], timestamp(each.ends)[:10], each.sponsor),
        )
        for each in approvals
    )
