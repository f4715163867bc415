"""A report that tries to reach the page around it and a server, and what must come of that."""

import nbformat
from playwright.sync_api import expect

_HOSTILE = """<p id="verdict">Nothing ran</p>
<script>verdict.textContent = "It ran"; parent.injected = 1; fetch("URL/fetch")</script>
<img src="URL/img" onerror="parent.injected = 1"><iframe src="URL/frame"></iframe>
<link rel="stylesheet" href="URL/css"><meta http-equiv="refresh" content="0; URL/refresh">
<a href="/api/contents" target="_top">Files</a> <a href="#verdict">Verdict</a>"""


def hostile_report(ax, folder, server):
    """Defines the action `sales`, whose report also has a picture and a styled table."""
    sources = [
        "import pandas\nfrom IPython.display import HTML\nfrom PIL import Image\nImage.new('RGB', (7, 7))",
        "pandas.DataFrame({'amount': [900]}).style.set_properties(color='rgb(1, 2, 3)')",
        f"HTML({_HOSTILE.replace('URL', server.url)!r})",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbformat.write(notebook, folder / "sales.ipynb")
    ax.notebook_action("sales", folder / "sales.ipynb", report={"title": "Sales"})


def expect_confined(view, file, server):
    assert "<script>verdict" in file.path.read_text()
    frame, page = view.locator(".ax-report iframe").content_frame, view.page
    expect(frame.locator("img[src^=data]")).to_have_js_property("naturalWidth", 7)
    expect(frame.get_by_role("cell", name="900")).to_have_css("color", "rgb(1, 2, 3)")
    address = page.url
    for link in ("Files", "Verdict"):
        frame.get_by_text(link, exact=True).click()
    expect(frame.locator("#verdict:target")).to_have_text("Nothing ran")
    assert frame.locator("body").evaluate("() => window.origin") == "null"
    assert (page.evaluate("window.injected"), page.url, server.requests) == (None, address, [])
    with page.expect_download() as download:
        view.get_by_role("button", name="Download", exact=True).click()
    assert download.value.path().read_bytes() == file.path.read_bytes()
