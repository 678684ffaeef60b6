"""The inspector: a static page at `/`, and the routes that give it a tenant's responses."""

from callwright.server.inspector.files import OPEN_PATHS, static_file
from callwright.server.inspector.routes import data_routes

__all__ = ["OPEN_PATHS", "data_routes", "static_file"]
