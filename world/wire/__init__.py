"""Wire formats: what two ends say to each other, and the packets that carry it."""
