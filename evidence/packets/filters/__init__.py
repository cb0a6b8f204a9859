"""The display filter: a subset of Wireshark's that selects the same frames."""
