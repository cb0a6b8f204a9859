"""The voices of the attack families, each as its tools sound on the wire."""
