"""Every notebook follows the conventions of CONTRIBUTING.md, for JupyterLab and for the site."""

import copy
import os
import re
from functools import cache
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tools import NOTEBOOK_DIRECTORY, list_notebooks, pages
from tools.site import sidebar

pytestmark = pytest.mark.project

PAGE_NAMES = [pages.get_page_name(path) for path in list_notebooks()]
FORBIDDEN_PATTERNS = {
    "a Quarto label": r"\{#[\w-]+|\]\{\.",
    "a Quarto reference": r"@(?:eq|fig|tbl|sec)-",
    "a Quarto block": r"^:::",
    "a Quarto caption": r"^: \S",
    "a link to the API reference, which the site adds": r"\]\([./]*api\.qmd",
    "a table with no blank line before it": r"^[^|\n].*\n\|.*\|\n\|[ :|-]+\|",
    "an escaped pipe in a table cell": r"^\|.*\\\|",
}
TITLE_AND_SUMMARY = re.compile(r"# .+\n\n> .+")
LAST_ROW_WITHOUT_CAPTION = re.compile(r"^\|.*\|(?!\n\||\n\n\*\*Table\.\*\*)$", re.MULTILINE)
DISPLAY_EQUATION = re.compile(r"\$\$(.+?)\$\$", re.DOTALL)
EQUATION_TAG = re.compile(r"\\tag\{(.*?)\}")
# "equation (1) of ..." refers to another page or a paper.
EQUATION_REFERENCE = re.compile(r"\bequation \((\d+)\)(?! of )", re.IGNORECASE)
INLINE_MATH_OR_CODE = re.compile(r"\$[^$]+\$|`[^`]+`")
QUARTO_ONLY_DIRECTIVES = ("label", "fig-cap", "tbl-", "output: asis")


@cache
def read_cells(page_name):
    return nbformat.read(NOTEBOOK_DIRECTORY / page_name, as_version=4).cells


def extract_prose(cells):
    """Join the Markdown of `cells` and of their outputs, without fenced code."""
    texts = [text for cell in cells for text in pages.iter_markdown(cell)]
    return "\n\n".join(pages.CODE_FENCE.sub("", text).strip() for text in texts)


def iter_markdown_violations(page_name, cells):
    prose = extract_prose(cells)
    if not TITLE_AND_SUMMARY.match(cells[0].source):
        yield "no title and summary"
    if pages.RUNNING_TIME.search(prose) and not pages.is_user_page(page_name):
        yield "a running time on an internal page"
    for description, pattern in FORBIDDEN_PATTERNS.items():
        for match in re.finditer(pattern, prose, re.MULTILINE):
            yield f"{description}: {match.group()[:60]}"
    markdown_cells = [cell for cell in cells if cell.cell_type == "markdown"]
    for row in LAST_ROW_WITHOUT_CAPTION.findall(extract_prose(markdown_cells)):
        yield f"a table with no caption: {row}"


def iter_equation_violations(cells):
    prose = extract_prose(cells)
    tags_by_equation = [EQUATION_TAG.findall(tex) for tex in DISPLAY_EQUATION.findall(prose)]
    expected_tags = [[str(index + 1)] for index in range(len(tags_by_equation))]
    if tags_by_equation != expected_tags:
        yield f"equations numbered {tags_by_equation}"
    for number in EQUATION_REFERENCE.findall(prose):
        if [number] not in tags_by_equation:
            yield f"no equation {number}"


def list_anchors(cells):
    headings = pages.HEADING.finditer(extract_prose(cells))
    return [pages.make_jupyter_anchor(heading["title"]) for heading in headings]


def iter_link_violations(page_name, cells):
    prose = INLINE_MATH_OR_CODE.sub("", extract_prose(cells))
    for link in pages.LINK_TARGET.findall(prose):
        relative_path, _, anchor = link.partition("#")
        if "://" in relative_path:
            continue
        path = Path(os.path.normpath((NOTEBOOK_DIRECTORY / page_name).parent / relative_path))
        if not path.exists():
            yield f"a link to a missing file: {link}"
        elif not anchor.isascii() or re.search(r'[%="]', anchor):
            yield f"a link with a character that JupyterLab cannot follow: {link}"
        elif anchor:
            target_cells = read_cells(pages.get_page_name(path)) if relative_path else cells
            if anchor not in list_anchors(target_cells):
                yield f"a link to a missing heading: {link}"


def iter_code_cell_violations(cell, next_cell):
    cleaned_cell = copy.deepcopy(cell)
    pages.clean_code_cell(cleaned_cell)
    if cleaned_cell != cell:
        yield f"cell {cell.id} is not folded or has execution counts: run tools.notebooks --save"
    directives = pages.parse_directives(cell.source)
    for directive in directives:
        if directive.startswith(QUARTO_ONLY_DIRECTIVES):
            yield f"a directive that JupyterLab ignores: {directive[:40]}"
    figures = [output for output in cell.outputs if "image/png" in output.get("data", {})]
    if not figures or "hide" in directives:
        return
    if len(figures) > 1:
        yield f"cell {cell.id} has several figures"
    if not any(directive.startswith("fig-alt: ") for directive in directives):
        yield f"cell {cell.id} has no alt text"
    if not next_cell.source.startswith("**Figure.** "):
        yield f"cell {cell.id} has no caption after it"


def find_violations(page_name, cells):
    violations = [
        *iter_markdown_violations(page_name, cells),
        *iter_equation_violations(cells),
        *iter_link_violations(page_name, cells),
    ]
    next_cells = [*cells[1:], new_markdown_cell()]
    for cell, next_cell in zip(cells, next_cells, strict=True):
        if cell.cell_type == "code":
            violations.extend(iter_code_cell_violations(cell, next_cell))
    return violations


@pytest.mark.parametrize("page_name", PAGE_NAMES)
def test_notebook_follows_the_conventions(page_name):
    assert find_violations(page_name, read_cells(page_name)) == []


FIGURE_OUTPUTS = [new_output("display_data", {"image/png": ""})]
MARKDOWN_OUTPUTS = [new_output("display_data", {"text/markdown": "See @tbl-scores."})]


@pytest.mark.parametrize(
    ("cell", "expected_message"),
    [
        (new_markdown_cell("$$a = b$$ {#eq-gram}"), "a Quarto label"),
        (new_markdown_cell("$$a = b$$"), "equations numbered"),
        (new_markdown_cell(r"$$a = b \tag{1}$$ as in equation (2)."), "no equation 2"),
        (new_markdown_cell("::: {.callout-note}"), "a Quarto block"),
        (new_markdown_cell("Text.\n| a |\n|---|\n| 1 |\n\n**Table.** One."), "no blank line"),
        (new_markdown_cell("| a |\n|---|\n| 1 |"), "no caption"),
        (new_markdown_cell("[x](../install.ipynb#the-package)"), "missing heading"),
        (new_markdown_cell("## k = 2\n\n[x](#k-=-2)"), "cannot follow"),
        (new_markdown_cell("[x](missing.ipynb)"), "missing file"),
        (new_markdown_cell("Runs in about 3 seconds."), "a running time"),
        (new_code_cell("show()", outputs=MARKDOWN_OUTPUTS), "a Quarto reference"),
        (new_code_cell("#| hide\nimport os"), "not folded"),
        (new_code_cell("#| label: fig-roll"), "JupyterLab ignores"),
        (new_code_cell("draw()", outputs=FIGURE_OUTPUTS), "no alt text"),
        (new_code_cell('#| fig-alt: "A roll."\ndraw()', outputs=FIGURE_OUTPUTS), "no caption"),
    ],
)
def test_each_violation_is_detected(cell, expected_message):
    title_cell = new_markdown_cell("# Title\n\n> Summary. [Link](../install.ipynb#The-package).")
    assert find_violations("internals/new.ipynb", [title_cell]) == []
    violations = find_violations("internals/new.ipynb", [title_cell, cell])
    assert any(expected_message in violation for violation in violations)


def test_sidebar_lists_each_user_page_once_and_only_the_index_of_the_internals():
    entries = sidebar.load_quarto_config()["website"]["sidebar"]["contents"]
    expected = [*filter(pages.is_user_page, PAGE_NAMES), "api.qmd", "internals/index.qmd"]
    assert sorted(sidebar.iter_page_names(entries)) == sorted(expected)
