"""The embedded model: llama.cpp in a child process, used like any other Chat Completions server."""
