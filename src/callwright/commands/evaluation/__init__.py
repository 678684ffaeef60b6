"""`callwright eval`: scores tool calls, straight from a model and through Callwright."""
