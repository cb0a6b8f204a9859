"""A tap on the core switch: packets, and the tables that Zeek makes of them."""
