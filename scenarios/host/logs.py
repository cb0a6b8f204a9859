"""The log writers, under the names that they were released with."""

from blueteam_env.evidence.host.logbook import Entry, Logbook, SyslogStyle, timed_lines

__all__ = ["Entry", "Logbook", "SyslogStyle", "timed_lines"]
