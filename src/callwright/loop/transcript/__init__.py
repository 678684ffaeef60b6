"""A conversation's items: what they leave pending, and how a model is shown them."""
