"""The HTTP front end. It parses, calls `runs` and writes; it decides nothing about tools."""
