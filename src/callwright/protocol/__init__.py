"""The Responses API on the wire. Nothing here does I/O."""
