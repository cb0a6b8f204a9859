"""Decides what a measured row was doing, from its label, its port and its size."""

from blueteam_env.evidence.packets.record import UDP
from blueteam_env.scenarios.packet.activities import Activity, activities, variants
from blueteam_env.scenarios.packet.flow import BENIGN, Flow
from blueteam_env.scenarios.wordlists import table

_FIRST_EPHEMERAL_PORT = 10_000
_LARGEST_BARE_REQUEST = 100
_BROWSER_REQUEST = (520, 620)  # bytes, with a form or a query
_ETHERNET_PADDING = 6  # CICFlowMeter counts the padding of a short frame as payload


def recognised(flow: Flow) -> Flow:
    """The row with its client first, its activity named and its turns counted."""
    if flow.label == BENIGN and flow.src_port < 1024 and flow.dst_port >= _FIRST_EPHEMERAL_PORT:
        flow = _turned_round(flow)
    activity = activities()[_activity_name(flow)]
    return flow._replace(activity=activity.name, turns=_turns(flow, activity))


def _turned_round(flow: Flow) -> Flow:
    """A meter takes the server for the source when it misses a connection's start."""
    if not flow.backward_packets:
        return flow
    return flow._replace(
        src=flow.dst,
        src_port=flow.dst_port,
        dst=flow.src,
        dst_port=flow.src_port,
        forward_packets=flow.backward_packets,
        backward_packets=flow.forward_packets,
        forward_bytes=flow.backward_bytes,
        backward_bytes=flow.forward_bytes,
    )


def _activity_name(flow: Flow) -> str:
    if flow.label == "dns_tunnel":
        return "iodine"
    if flow.protocol == UDP:
        flood = flow.label == "ddos" and not flow.backward_packets
        return "udp_flood" if flood else _service(flow)
    match flow.label:
        case "benign":
            return "preconnect" if _silent(flow) else _service(flow)
        case "ddos":
            return "loic" if (flow.forward_bytes or 0) < _LARGEST_BARE_REQUEST else "hoic"
        case "port_scan" if not _silent(flow):
            return _service(flow)  # version detection speaks the protocol of the port
        case "port_scan":
            return "connect_scan" if flow.forward_packets > 2 else "syn_scan"
        case "c2_beacon":
            return "tls_beacon" if _service(flow) == "secure_visit" else "polling_agent"
        case "exfiltration":
            uploads = {"browse": "http_upload", "secure_visit": "tls_upload"}
            return uploads.get(_service(flow), "raw_upload")
    return variants(flow.label)[0].name


def _service(flow: Flow) -> str:
    services = table("packet/data/services.toml")["udp" if flow.protocol == UDP else "tcp"]
    return next((name for name, ports in services.items() if flow.dst_port in ports), "opaque")


def _silent(flow: Flow) -> bool:
    if flow.forward_bytes is None:
        return flow.forward_packets < 4
    packets = flow.forward_packets + flow.backward_packets
    return flow.forward_bytes + (flow.backward_bytes or 0) <= _ETHERNET_PADDING * packets


def _turns(flow: Flow, activity: Activity) -> int:
    """As many as the row has the packets and the bytes for."""
    if flow.protocol == UDP:
        return max(flow.forward_packets, flow.backward_packets)
    if activity.turns[1] <= 1:
        return 1
    spare = flow.forward_packets - activity.overhead // 2
    if activity.received is None:
        return max(spare, 1)
    limits = [spare // 2, flow.backward_packets - activity.overhead // 2]
    sent = activity.sent or (_BROWSER_REQUEST if "website" in activity.servers else None)
    if flow.forward_bytes is not None and sent:
        limits.append(flow.forward_bytes // sent[0])
    if flow.backward_bytes is not None:
        limits.append(flow.backward_bytes // activity.received[0])
    return max(min(limits), 1)
