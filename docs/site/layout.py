"""Lays the site out as the repository is, so that a link that works on GitHub works here too."""

from pathlib import Path, PurePosixPath

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
PUBLISHED = (
    *("README.md", "CHANGELOG.md", "CONTRIBUTING.md"),
    *("docs/**/*.md", "isa/*.md", "notebooks/**/*.md"),
    *("docs/images/*", "docs/site/*.css", "docs/site/*.js"),
)

Entry = str | dict[str, "Entry"] | list["Entry"]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for file in list(files):
        if file.src_dir == config.docs_dir:
            files.remove(file)
    for pattern in PUBLISHED:
        for path in ROOT.glob(pattern):
            name = path.relative_to(ROOT).as_posix()
            files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    config.nav = _expanded(config.nav, [file.src_uri for file in files])
    return files


def _expanded(entry: Entry, names: list[str]) -> Entry:
    """The navigation, with each pattern replaced by the pages that match it."""
    if isinstance(entry, dict):
        return {title: _expanded(part, names) for title, part in entry.items()}
    if isinstance(entry, str):
        return entry
    parts: list[Entry] = []
    for part in entry:
        if isinstance(part, str) and "*" in part:
            parts += [name for name in names if PurePosixPath(name).match(part)] or [part]
        else:
            parts.append(_expanded(part, names))
    return parts
