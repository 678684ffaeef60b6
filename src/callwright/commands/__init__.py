"""The command line and its work. Each command parses, calls the library and prints.

A command imports the library only when it runs, so that `--help` and `serve` start quickly.
"""
