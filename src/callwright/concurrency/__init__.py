"""Work over time: how much runs at once, what runs again and again, and when all must end."""
