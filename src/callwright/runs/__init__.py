"""The life of a response, from the request to the store, in the foreground or the background."""
