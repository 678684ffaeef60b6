"""`callwright demo`: an ordinary application on the official SDK, against a server of its own."""
