"""HTTP requests at a gateway, and the rules that block them."""
