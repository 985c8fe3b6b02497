"""The site's sidebar, whose glob patterns let a new page appear without being listed."""

from collections.abc import Iterator

import yaml

from tools import NOTEBOOK_DIRECTORY, ROOT


def iter_page_names(entry: str | list | dict) -> Iterator[str]:
    """Yield every page name or glob pattern in `entry`, a node of the sidebar's YAML."""
    if isinstance(entry, str):
        yield entry
    elif isinstance(entry, list):
        for child in entry:
            yield from iter_page_names(child)
    else:
        yield from iter_page_names(entry.get("contents") or entry["href"])


def expand_pattern(pattern: str, listed_pages: set[str]) -> list[str]:
    """List the pages that match `pattern`. A glob omits `listed_pages`, which appear elsewhere."""
    matches = sorted(
        path.relative_to(NOTEBOOK_DIRECTORY).as_posix() for path in NOTEBOOK_DIRECTORY.glob(pattern)
    )
    return [name for name in matches if name == pattern or name not in listed_pages]


def load_quarto_config() -> dict:
    """Load `_quarto.yml`, and expand the glob patterns in the sections of its sidebar."""
    config = yaml.safe_load((ROOT / "_quarto.yml").read_text(encoding="utf-8"))
    entries = config["website"]["sidebar"]["contents"]
    listed_pages = {name for name in iter_page_names(entries) if "*" not in name}
    for entry in entries:
        if "section" in entry:
            entry["contents"] = [
                page_name
                for pattern in entry["contents"]
                for page_name in expand_pattern(pattern, listed_pages)
            ]
    return config
