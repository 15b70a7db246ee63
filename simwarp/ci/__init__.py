"""What the command and the pytest plugin do for a job of continuous integration."""

import os


def is_annotated() -> bool:
    """Whether this is a job of GitHub Actions, which reads annotations from what it prints."""
    return os.environ.get("GITHUB_ACTIONS") == "true"
