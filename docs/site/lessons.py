"""Makes a page of each notebook, from the outputs that are stored in it. Nothing is run."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Lesson(File):
    """Keeps the notebook's name, by which other pages link to it."""

    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in sorted(ROOT.glob("notebooks/**/*.ipynb")):
        if ".ipynb_checkpoints" not in path.parts:
            for file in _published(path, config):
                files.append(file)
    return files


def _published(path: Path, config: MkDocsConfig) -> Iterator[File]:
    """The page, its pictures, and the notebook itself to download."""
    name, parts = path.relative_to(ROOT), []

    def file(uri: Path, content: str, kind: type[File] = File) -> File:
        made = kind(uri.as_posix(), None, config.site_dir, config.use_directory_urls)
        made.content_string = content
        return made

    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source.replace("<details>", "<details markdown>"))
            continue
        language = "cuda" if cell.source.startswith("%%cuda") else "python"
        code = f"````{language}\n{cell.source}\n````"
        if cell.metadata.get("jupyter", {}).get("source_hidden"):
            code = f"<details markdown><summary>Show the code</summary>\n\n{code}\n\n</details>"
        parts.append(code)
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if "image/svg+xml" in data:
                picture = f"{path.stem}/{len(parts)}.svg"
                yield file(name.parent / picture, data["image/svg+xml"])
                label = re.search(r'aria-label="([^"]*)"', data["image/svg+xml"])
                parts.append(f'<p><img src="{picture}" alt="{label[1] if label else ""}"></p>')
            elif "text/html" in data:
                parts.append(f'<div class="output">\n{data["text/html"]}\n</div>')
            else:
                text = output.get("text") or data.get("text/plain") or output.get("evalue", "")
                parts.append(f'<pre class="output">{html.escape(_COLOUR.sub("", text))}</pre>')

    download = f"{path.stem}/{path.name}"
    yield file(name.parent / download, path.read_text(encoding="utf-8"))
    parts.append(
        f'<p><a class="md-button" href="{download}" download>Download this notebook</a></p>'
    )
    yield file(name, "\n\n".join(parts), Lesson)
