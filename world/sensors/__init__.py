"""Sensors turn the events that they could see into the records of real formats.

Clock skew, missing agents, dropped records and wiped logs happen here and nowhere else. A sensor
is given events and the organisation, and never learns whose deed an event was.
"""
