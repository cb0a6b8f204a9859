"""Application protocols, dissected into the fields that Wireshark gives them."""
