"""The Chat Completions upstream."""
