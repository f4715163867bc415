"""Plots as a user meets them: in a cell, and in the dashboard."""

from urllib.parse import urljoin

from playwright.sync_api import expect

from tests.graphs import chain, graph, task, wait

MARKUP = "<b>bold<b>"


def test_plots_are_drawn_with_nothing_from_outside(notebook, ax, lab_url):
    requests = []
    notebook.page.on("request", lambda request: requests.append(request.url))
    ax.define(graph(*chain(wait(MARKUP), task("check"))))
    ax.start("flow", subject="a")
    expect(
        notebook.run("ax.history.paths()").locator(".vega-embed canvas, .vega-embed svg.marks")
    ).to_be_visible()

    dashboard = notebook.run("ax.dashboard()")
    dashboard.get_by_role("tab", name="History").click()
    chart = dashboard.locator(".ax-chart svg")
    expect(chart).to_contain_text("started")
    dashboard.get_by_label("Plot", exact=True).select_option("Paths taken")
    expect(chart).to_contain_text(MARKUP)
    expect(chart).to_contain_text("1 · 1 open")
    ax.inbox()[0].complete()
    dashboard.get_by_role("button", name="Refresh").click()
    expect(chart).not_to_contain_text("open")
    dashboard.get_by_text("Figures: 3 rows").click()
    expect(dashboard.get_by_role("cell", name="check>end")).to_be_visible()

    ax.define(graph("start end") | {"id": "train", "name": "train"})
    for auc in (0.5, 0.75):
        ax.start("train", subject="model", inputs={"auc": auc})
    plot = notebook.run("ax.history.outputs('train', 'auc').widget()")
    for run in ax.runs(workflow="train"):
        plot.get_by_label(f"Compare run {run.id[:8]}").check()
    plot.get_by_role("button", name="Compare side by side").click()
    expect(plot.locator(".ax-page:visible")).to_contain_text("Inputs")

    server = urljoin(lab_url, "/")
    assert [url for url in requests if not url.removeprefix("blob:").startswith((server, "data:"))] == []
