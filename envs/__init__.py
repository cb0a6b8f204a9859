"""The episode contract, the registry, and one subpackage per environment."""
