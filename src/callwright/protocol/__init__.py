"""The vocabulary: items, requests, events and what a model reads. Nothing here does I/O."""
