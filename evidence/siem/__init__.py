"""An organisation's logs as read-only SQL tables."""
