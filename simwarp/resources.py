"""Where the bundled data and the user's cache live."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent


def bundled(folder: str) -> Path:
    """`isa`, `notebooks` or `programs`: inside the package in a wheel, beside it in a checkout."""
    packed = PACKAGE / "data" / folder
    return packed if packed.is_dir() else PACKAGE.parent / folder


def cache_folder() -> Path:
    """Holds compiled code. It is safe to delete, to share between processes and to keep in CI."""
    return Path(os.environ.get("SIMWARP_CACHE_DIR") or platformdirs.user_cache_dir("simwarp"))
