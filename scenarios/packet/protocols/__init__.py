"""Application messages in their wire formats."""
