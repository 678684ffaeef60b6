"""What an operator sets: the settings, servers' profiles, and the rights of keys."""
