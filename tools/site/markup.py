"""An nbdev processor that adds Quarto's markup to a notebook.

The notebooks contain only Markdown that JupyterLab renders. CONTRIBUTING.md has the conventions.
"""

import json
import re
from collections import Counter
from pathlib import Path

from fastcore.nbio import NbCell, mk_cell
from nbdev.frontmatter import FrontmatterProc

from tools import pages
from tools.site import downloads, public_api

# A page's first cell: the title with its quoted summary, then the introduction.
TITLE_CELL = re.compile(r"(?P<title># .*\n+> .*)\n*(?P<introduction>(?s:.*))")
TABLE_CAPTION = re.compile(rf"(?<=\|)\n\n+{pages.CAPTION.pattern}")
CALLOUT = re.compile(r"^> \*\*(?P<kind>Warning|Note)\.\*\* (?P<text>.*(?:\n>.*)*)", re.MULTILINE)
# A name in backticks. The first two alternatives consume headings and link texts, to skip them.
CODE_NAME = re.compile(r"^#.*|\[[^\]\n]*\]\(|`(?P<name>[\w.]+)(?:\([^`]*\))?`", re.MULTILINE)
LABEL_PREFIXES = {"Figure": "fig", "Table": "tbl"}
FOLD_DIRECTIVES = '#| code-fold: true\n#| code-summary: "Source"\n'


def make_element_id(jupyter_anchor: str) -> str:
    """Convert a JupyterLab anchor to the id of the same heading on the site."""
    return re.sub(r"\W+", "-", jupyter_anchor.lower()).strip("-")


def convert_link_target(match: re.Match[str]) -> str:
    """Convert the fragment of a link to a notebook's heading. Other links are unchanged."""
    target = match.group()
    page, _, anchor = target.partition("#")
    is_notebook = not page or (page.endswith(".ipynb") and "://" not in page)
    if anchor and is_notebook:
        return f"{page}#{make_element_id(anchor)}"
    return target


def convert_callout(match: re.Match[str]) -> str:
    """Convert a block quote that starts with **Warning.** or **Note.** to a Quarto callout."""
    text = re.sub(r"\n> ?", "\n", match["text"])
    return f"::: {{.callout-{match['kind'].lower()}}}\n{text}\n:::"


def link_public_names(text: str, allow_unqualified: bool) -> str:
    """Link the first mention in `text` of each public name to the API reference."""
    anchors = public_api.get_anchors_by_spelling(allow_unqualified)
    linked_anchors = set()

    def link_name(match: re.Match[str]) -> str:
        anchor = anchors.get(match["name"])
        if anchor is None or anchor in linked_anchors:
            return match.group()
        linked_anchors.add(anchor)
        return f"[{match.group()}](/api.qmd#{anchor})"

    return CODE_NAME.sub(link_name, text)


def make_markdown_cell(source: str) -> NbCell:
    cell = mk_cell(source, "markdown")
    cell.directives_ = {}
    return cell


class QuartoMarkupProcessor(FrontmatterProc):
    """Converts the notebook `self.nb` in place. nbdev calls `begin` once for each notebook."""

    def begin(self) -> None:
        self.page_name = pages.get_page_name(Path(self.nb.path_))
        self.label_counts: Counter[str] = Counter()
        self.split_title_cell()
        previous_cell = None
        for cell in self.nb.cells:
            if cell.cell_type == "markdown":
                cell.source = pages.transform_outside_fences(self.convert_markdown, cell.source)
                if previous_cell is not None:
                    self.move_caption(cell, previous_cell)
            for output in cell.get("outputs", []):
                self.convert_output(output.get("data", {}))
            if "exports" in cell.directives_ and self.page_name.startswith("guide/"):
                cell.source = FOLD_DIRECTIVES + cell.source
            previous_cell = cell
        super().begin()

    def split_title_cell(self) -> None:
        """Split the first cell into the title, a download notice and the introduction.

        nbdev turns the title's cell into front matter, and discards any other text in it.
        """
        first_cell, *other_cells = self.nb.cells
        match = TITLE_CELL.match(first_cell.source)
        if match is None:
            return
        running_time = " ".join(pages.RUNNING_TIME.findall(match["introduction"]))
        title = make_markdown_cell(match["title"])
        notice = make_markdown_cell(downloads.format_download_notice(self.page_name, running_time))
        introduction = make_markdown_cell(pages.RUNNING_TIME.sub("", match["introduction"]))
        if self.page_name == "index.ipynb":
            # The home page's first screen is reserved for the verdicts.
            self.nb.cells[:] = [title, introduction, *other_cells, notice]
        else:
            self.nb.cells[:] = [title, notice, introduction, *other_cells]

    def make_label(self, prefix: str) -> str:
        """Return the page's next label with `prefix`: "fig-1", then "fig-2"."""
        self.label_counts[prefix] += 1
        return f"{prefix}-{self.label_counts[prefix]}"

    def add_heading_id(self, match: re.Match[str]) -> str:
        """Give a heading below the title an explicit id, numbered from its second use."""
        element_id = make_element_id(pages.make_jupyter_anchor(match["title"]))
        unique_id = self.make_label(element_id).removesuffix("-1")
        if match["hashes"] == "#":
            return match.group()
        return f"{match.group()} {{#{unique_id}}}"

    def convert_table_caption(self, match: re.Match[str]) -> str:
        return f"\n\n: {match['text']} {{#{self.make_label('tbl')}}}"

    def convert_markdown(self, text: str) -> str:
        """Convert `text`, which has no fenced code, from JupyterLab's Markdown to Quarto's."""
        is_title = text.startswith("# ")
        if not is_title:
            text = pages.LINK_TARGET.sub(convert_link_target, text)
            text = link_public_names(text, allow_unqualified=pages.is_user_page(self.page_name))
        text = CALLOUT.sub(convert_callout, text)
        text = pages.HEADING.sub(self.add_heading_id, text)
        text = TABLE_CAPTION.sub(self.convert_table_caption, text)
        return text.replace(downloads.INSTALL_PLACEHOLDER, downloads.format_install_instructions())

    def convert_output(self, data: dict[str, list[str]]) -> None:
        """Convert the Markdown or HTML of one output in place. `data` is keyed by MIME type."""
        markdown = "".join(data.get("text/markdown", ""))
        if markdown:
            converted = pages.transform_outside_fences(self.convert_markdown, markdown)
            data["text/markdown"] = [converted]
            return
        # For an HTML output, such as a data frame, Quarto would load scripts from the web.
        html = "".join(data.pop("text/html", ""))
        if html:
            data["text/markdown"] = [f"```{{=html}}\n{html}\n```\n"]

    def move_caption(self, cell: NbCell, previous_cell: NbCell) -> None:
        """Move a caption at the start of `cell` into the directives of `previous_cell`."""
        match = pages.CAPTION.match(cell.source)
        if match is None:
            return
        prefix = LABEL_PREFIXES[match["kind"]]
        quoted_caption = json.dumps(match["text"].replace("\n", " "), ensure_ascii=False)
        directives = f"#| label: {self.make_label(prefix)}\n#| {prefix}-cap: {quoted_caption}\n"
        previous_cell.source = directives + previous_cell.source
        cell.source = cell.source[match.end() :]
