"""---
title: Internals
description: The rest of the library's source, as one notebook for each module.
---"""

from collections import defaultdict

import nbformat

from tools import NOTEBOOK_DIRECTORY, list_notebooks

INTERNALS_DIRECTORY = NOTEBOOK_DIRECTORY / "internals"

print("Start with the [architecture](architecture.ipynb), which follows a fit through the package.")
print("These pages are for contributors, and the search leaves them out.\n")

paths_by_directory = defaultdict(list)
for path in list_notebooks():
    if path.is_relative_to(INTERNALS_DIRECTORY):
        relative_path = path.relative_to(INTERNALS_DIRECTORY)
        paths_by_directory[relative_path.parent].append(relative_path)

for directory in sorted(paths_by_directory):
    package_name = ".".join(directory.parts)
    print(f"## {package_name or 'Top level'}\n")
    for relative_path in paths_by_directory[directory]:
        notebook = nbformat.read(INTERNALS_DIRECTORY / relative_path, as_version=4)
        title_line, summary_line, *_ = notebook.cells[0].source.split("\n\n")
        title = title_line.removeprefix("# ")
        summary = summary_line.removeprefix("> ")
        print(f"[{title}]({relative_path.as_posix()})\n:   {summary}\n")
