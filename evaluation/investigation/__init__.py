"""A model's investigation of evidence that has no answer key."""
