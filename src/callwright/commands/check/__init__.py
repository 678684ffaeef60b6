"""`callwright check`: finds out what a model and its server support, by asking them."""
