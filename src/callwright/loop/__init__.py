"""Writes one response. Nothing here knows who reads the events, nor which upstream it has."""
