"""Captured packets: records, files, dissection and the display filter."""
