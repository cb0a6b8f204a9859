"""What attackers send: floods, scrapers and payloads."""
