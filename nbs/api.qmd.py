"""---
title: API reference
description: Every public name, from the docstring that `help()` shows.
toc-depth: 3
---"""

import inspect
import re

from numpydoc.docscrape import NumpyDocString, Parameter

import lqlelab
from lqlelab.estimators import Embedder
from tools.site import public_api
from tools.site.public_api import ApiObject

LIST_SECTIONS = ("Parameters", "Attributes", "Returns", "Raises")
# Quotes are included, since Pandoc would curl them and they could not be copied as code.
MARKDOWN_CHARACTER = re.compile(r"""[\\*$<@^~'"]""")
CODE_SPAN = re.compile(r"(`+[^`]*`+)")
DOCTEST_PROMPT = re.compile(r"(>>>|\.\.\.) ?")


def parse_docstring(api_object: ApiObject) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(api_object) or "")


def escape_markdown(lines: list[str]) -> str:
    """Join the `lines` of a docstring, and escape all Markdown except code spans."""
    segments = []
    for segment in CODE_SPAN.split("\n".join(lines)):
        is_code = segment.startswith("`")
        segments.append(segment if is_code else MARKDOWN_CHARACTER.sub(r"\\\g<0>", segment))
    return "".join(segments)


def format_signature(name: str, api_object: ApiObject, common_names: list[str]) -> str:
    """Format a signature without annotations, and with `**common` for `common_names`."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(api_object).parameters.values()
        if parameter.name not in ("self", *common_names)
    ]
    if common_names:
        parameters.append(inspect.Parameter("common", inspect.Parameter.VAR_KEYWORD))
    return f"{name}{inspect.Signature(parameters)}"


def convert_doctest_line(line: str) -> str:
    """Remove the prompt from a line of code, or turn a line of output into a comment."""
    prompt = DOCTEST_PROMPT.match(line)
    if prompt:
        return line[prompt.end() :]
    return f"# {line}" if line else line


def print_definition_list(heading: str, items: list[Parameter], add_anchors: bool = False) -> None:
    """Print the `items` of one section of a docstring, if there are any."""
    if items:
        print(f"**{heading}**\n")
    for item in items:
        term_parts = []
        if add_anchors:
            term_parts.append(f"[`{item.name}`]{{#{item.name}}}")
        elif item.name:
            term_parts.append(f"`{item.name}`")
        if item.type:
            term_parts.append(escape_markdown([item.type]))
        definition = escape_markdown([" ".join(item.desc)])
        print(f"{': '.join(term_parts)}\n:   {definition}\n")


def print_member_summaries(cls: type) -> None:
    for name, member in public_api.get_documented_members(cls, "lqlelab").items():
        term = f"{name}()" if callable(member) else name
        summary = escape_markdown(parse_docstring(member)["Summary"])
        print(f"`{term}`\n:   {summary}\n")


def print_entry(name: str, api_object: ApiObject, common_items: list[Parameter]) -> None:
    """Print the entry of one object, without the parameters and attributes in `common_items`."""
    docstring = parse_docstring(api_object)
    common_names = [item.name for item in docstring["Parameters"] if item in common_items]
    print(f"### {name} {{#{name}}}\n")
    if docstring["Parameters"] or not inspect.isclass(api_object):
        signature = format_signature(name, api_object, common_names)
        print(f"```{{.python .code-overflow-wrap}}\n{signature}\n```\n")
    print(escape_markdown([*docstring["Summary"], "", *docstring["Extended Summary"], ""]))
    for section in LIST_SECTIONS:
        specific_items = [item for item in docstring[section] if item not in common_items]
        print_definition_list(section, specific_items)
    if common_names:
        listing = ", ".join(f"`{common_name}`" for common_name in common_names)
        print(f"Also [the common parameters](#common): {listing}.\n")
    elif inspect.isclass(api_object):
        print_member_summaries(api_object)
    print(escape_markdown([*docstring["Notes"], "", *docstring["References"], ""]))
    if docstring["Examples"]:
        code = "\n".join(convert_doctest_line(line) for line in docstring["Examples"])
        print(f"**Example**\n\n```python\n{code}\n```\n")


def print_reference() -> None:
    """Print every section. What all estimators share is printed once, from LLE's docstring."""
    lle_docstring = parse_docstring(lqlelab.LLE)
    base_parameters = inspect.signature(Embedder).parameters
    common_parameters = [
        item for item in lle_docstring["Parameters"] if item.name in base_parameters
    ]
    common_attributes = lle_docstring["Attributes"]
    for heading, api_objects in public_api.get_sections().items():
        if heading == public_api.COMMON_SECTION:
            print(f"## {heading} {{#common}}\n")
            print_definition_list("Parameters", common_parameters, add_anchors=True)
            print_definition_list("Attributes", common_attributes, add_anchors=True)
        else:
            print(f"## {heading}\n")
        is_estimator_section = heading == public_api.ESTIMATOR_SECTION
        common_items = common_parameters + common_attributes if is_estimator_section else []
        for name, api_object in api_objects.items():
            print_entry(name, api_object, common_items)


print_reference()
