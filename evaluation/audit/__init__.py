"""Shows that a task's reward is earned by reading the evidence, and in no other way."""
