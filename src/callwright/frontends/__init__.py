"""The protocols that clients speak, a folder or a module each.

A front end decodes a request, hands it to `runs`, and encodes the events, the whole reply or the
error that comes back. It decides nothing about tools, and no front end knows another.
"""
