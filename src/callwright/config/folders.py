"""Where Callwright keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Where converted models and the compiled sandbox go. Only this user may write there."""
    folder = Path(os.environ.get("CALLWRIGHT_CACHE") or platformdirs.user_cache_path("callwright"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
