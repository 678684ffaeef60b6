"""The tools of a request: what they are, who may call them, and how a model sees them."""
