"""What the briefs of siem/triage and siem/contain say of how tickets are asked for."""

RULE = """\
The mail that asks for a ticket goes to its assignee before it opens, in its requester's name, \
with the ticket's opening words in the subject. Staff often write from strange addresses and \
other domains, and so do intruders. A request is real only if it, or a reply that follows it up, \
came from an address that a known device uses, or if the ticket notes that a call confirmed it. \
A ticket with no such mail at all was asked for in person or before the logs begin, and is real."""
