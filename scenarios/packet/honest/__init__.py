"""The voices of honest traffic, look-alikes of the attacks among them."""
