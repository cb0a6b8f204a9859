"""A machine's files, and its clock."""
