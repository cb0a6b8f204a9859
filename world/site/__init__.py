"""The public site as its gateway sees it: shoppers, approved programs and attackers."""
