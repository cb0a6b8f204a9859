"""What is investigated. Nothing here knows of tasks or answer keys."""
