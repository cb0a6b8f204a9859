// One intrusion in three sources: a tab for each, and one report that links them.

import { gatewayView } from "./gateway/view.js";
import { hostView } from "./host/view.js";
import { packetView } from "./packet/view.js";

const LINKS = {
  first_attacker_ip: "First attacker address",
  entry_request_id: "Entry request ID",
  download_packet_id: "Download packet ID",
};

export const incidentViews = [gatewayView, packetView, (desk) => hostView(desk, LINKS)];
