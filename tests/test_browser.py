"""The browser check detects each kind of defect."""

import shutil

import pytest

from tools.browser import find_site_defects

pytestmark = pytest.mark.project

HEAD = '<!doctype html><link rel="icon" href="data:,">'
VALID_BODY = '<p id="top">Text. <a href="valid.html#top">Back</a></p>'
SVG_IMAGE = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>"
BODIES_BY_DEFECT_KIND = {
    "broken link": ['<a href="missing.html">x</a>', '<a href="valid.html#missing">x</a>'],
    "missing image": ['<img src="missing.png">'],
    "missing file": ['<script src="missing.js"></script>'],
    "script error": ["<script>undefinedFunction()</script>"],
    "no alt text": [f'<img src="{SVG_IMAGE}">'],
    "unrendered markup": [
        r"<p>\frac{1}{2}</p>",
        "<p>Let $x$ be.</p>",
        "<p>See ?@fig-missing.</p>",
        "<p>Heading {#label}</p>",
        "<p>::: {.callout-note}</p>",
        "<p>| :-- |</p>",
    ],
    "warning or traceback": [
        '<div class="cell-output">Traceback (most recent call last)</div>',
        '<div class="cell-output">UserWarning: message</div>',
    ],
    "overflow on a laptop": [f'<pre style="overflow: auto">{"x" * 300}</pre>'],
    "layout": ['<div style="width: 900px">x</div>'],
}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the path")
def test_each_kind_of_defect_is_detected(tmp_path):
    (tmp_path / "valid.html").write_text(f"{HEAD}<main>{VALID_BODY}</main>")
    expected_kinds = {}
    for kind, bodies in BODIES_BY_DEFECT_KIND.items():
        for index, body in enumerate(bodies):
            page_name = f"{kind.replace(' ', '_')}_{index}.html"
            (tmp_path / page_name).write_text(f"{HEAD}<main>{body}</main>")
            expected_kinds[page_name] = kind

    defects = find_site_defects(tmp_path)

    assert defects["valid.html"] == []
    for page_name, expected_kind in expected_kinds.items():
        assert expected_kind in [defect.kind for defect in defects[page_name]], page_name
