"""From each query's table to its chart."""

from typing import Any

import altair as alt

from axiom_nb.history.plots import style
from axiom_nb.history.plots.style import WIDTH, coloured, count_axis, first_rows, rows_axis
from axiom_nb.history.plots.units import duration_text

_PHASES = {
    "queued": style.GREY,
    "starting a kernel": style.PURPLE,
    "running": style.BLUE,
    "waiting for an event": style.ORANGE,
    "waiting for a person": style.RED,
    "sleeping": style.GREEN,
}
# Text in this style takes the colour of the axes' labels, which follows the theme.
_LABEL = "guide-label"
_QUANTILES = ["p5", "p25", "median", "p75", "p95", "longest"]


def runs_over_time(table: Any) -> Any:
    most = table.groupby("since")["runs"].sum().max()
    return (
        alt.Chart(table, width=WIDTH, height=200)
        .mark_bar(binSpacing=0.5)
        .encode(
            alt.X("since:T", title="started", bin="binned").axis(**style.TIME_AXIS),
            alt.X2("until:T"),
            count_axis(alt.Y, "runs", most).stack("zero"),
            coloured("status", table),
            tooltip=["status:N", "runs:Q"],
        )
    )


def spread(table: Any) -> Any:
    """A box for each workflow or step."""
    table = first_rows(table, style.step_labels(table) if "step" in table else table["workflow"])
    table = table.assign(**{f"{name}_": table[name].map(duration_text) for name in _QUANTILES})
    count = table.columns[table.columns.get_loc("p5") - 1]
    tips = [alt.Tooltip(f"{count}:Q"), *(alt.Tooltip(f"{name}_:N", title=name) for name in _QUANTILES)]
    base = alt.Chart(table, width=WIDTH, height=alt.Step(28)).encode(rows_axis(), tooltip=tips)
    span = table["p5"].min(), table["longest"].max()
    return alt.layer(
        base.mark_rule(color=style.BLUE).encode(style.duration_axis("p5", *span), x2="p95:Q"),
        base.mark_bar(size=14, color=style.BLUE).encode(style.duration_axis("p25", *span), x2="p75:Q"),
        base.mark_point(size=25, color=style.GREY).encode(style.duration_axis("longest", *span)),
        base.mark_tick(size=20, thickness=3, color=style.ORANGE, opacity=1).encode(
            style.duration_axis("median", *span)
        ),
    )


def time_spent(table: Any) -> Any:
    """The bars show shares, because a wait of days would otherwise hide a cell that takes seconds."""
    table = first_rows(table, style.step_labels(table))
    cells = table["cell"].astype("string")
    table = table.assign(
        part=table["phase"].where(cells.isna(), "cell " + cells),
        order=table["phase"].map(list(_PHASES).index) * 1e6 + table["cell"].fillna(0),
        each=table["seconds_per_visit"].map(duration_text),
    ).sort_values("order", kind="stable")
    by_step = table.groupby("label")["seconds"]
    table = table.assign(total=by_step.transform("sum"), share=(table["seconds"] / by_step.transform("sum")))
    table = table.assign(end=table["share"].fillna(0).groupby(table["label"]).cumsum())
    table = table.assign(begin=table["end"] - table["share"].fillna(0)).sort_index()
    table = table.assign(middle=(table["begin"] + table["end"]) / 2)
    table = table.assign(
        sum=[f"{duration_text(s / n)} · {n:,}" for s, n in zip(table["total"], table["visits"], strict=True)]
    )
    base = alt.Chart(table, width=WIDTH, height=alt.Step(26)).encode(rows_axis())
    shares = alt.X("begin:Q", title="share of the step's time").scale(domain=[0, 1]).axis(format="%")
    tips = [alt.Tooltip("part:N"), alt.Tooltip("each:N", title="per visit"), alt.Tooltip("visits:Q")]
    return alt.layer(
        base.mark_bar(stroke="white", strokeWidth=1).encode(
            shares, coloured("phase", table, _PHASES).legend(orient="bottom"), x2="end:Q", tooltip=tips
        ),
        base.mark_text(color="white", fontSize=10)
        .encode(x="middle:Q", text="part:N")
        .transform_filter("datum.share > 0.07 && isValid(datum.cell)"),
        base.mark_text(align="left", dx=6, style=_LABEL)
        .encode(x=alt.value("width"), text="sum:N")
        .transform_aggregate(groupby=["label", "sum"], rows="count()"),
    )


def failures(table: Any) -> Any:
    table = table.head(style.ROWS).fillna({"cause": ""})
    owner = table["workflow"].fillna(table["schedule"])
    place = table["step"].fillna(owner) + table["line"].map(", {}".format, na_action="ignore").fillna("")
    table = table.assign(
        owner=owner,
        label=place + " · " + table["type"] + ": " + table["cause"].str.slice(0, 80),
        last_message=table["last_message"].str.slice(0, 300),
    )
    return (
        alt.Chart(table, width=WIDTH - 160, height=alt.Step(24))
        .mark_bar()
        .encode(
            count_axis(alt.X, "failures", table["failures"].max()),
            rows_axis(),
            alt.Color("owner:N", title=None),
            tooltip=[
                alt.Tooltip("label:N", title="cause"),
                "failures:Q",
                alt.Tooltip("last_message:N", title="last message"),
            ],
        )
    )


def outputs(table: Any, name: str) -> Any:
    table = table.tail(style.POINTS)
    base = alt.Chart(table, width=WIDTH, height=220).encode(
        alt.X("started_at:T", title="started").scale(padding=8).axis(**style.TIME_AXIS),
        alt.Y("value:Q", title=name).scale(zero=False, padding=8),
    )
    tips = [
        alt.Tooltip("value:Q", title="value"),
        alt.Tooltip("title:N", title="run"),
        alt.Tooltip("started_at:T", title="started", format="%-d %b %Y, %H:%M"),
        alt.Tooltip("revision:Q"),
        alt.Tooltip("run_id:N", title="id"),
    ]
    points = base.mark_circle(size=70, opacity=1).encode(coloured("status", table), tooltip=tips)
    return base.mark_line(color=style.GREY, strokeWidth=1) + points


def inbox_age(table: Any) -> Any:
    return (
        alt.Chart(table.assign(oldest=table["oldest"].map(duration_text)), width=WIDTH)
        .mark_bar()
        .encode(
            count_axis(alt.X, "tasks", table["tasks"].max()),
            rows_axis("age"),
            alt.Color("workflow:N", title=None),
            tooltip=["workflow:N", "tasks:Q", "oldest:N"],
        )
    )


def schedules(table: Any) -> Any:
    totals = table.groupby("schedule")["firings"].transform("sum").map("{:,}".format)
    table = first_rows(table, table["schedule"] + " (" + totals + ")")
    return (
        alt.Chart(table.assign(median_delay=table["median_delay"].map(duration_text)), width=WIDTH)
        .mark_bar()
        .encode(
            alt.X("share:Q", title="share of firings").scale(domain=[0, 1]).axis(format="%"),
            rows_axis(),
            coloured("outcome", table),
            alt.Order("outcome:O"),
            tooltip=[
                "schedule:N",
                "outcome:N",
                "firings:Q",
                alt.Tooltip("median_delay:N", title="median delay"),
            ],
        )
    )


def costs(table: Any) -> Any:
    table = table.dropna(subset="subject")
    return (
        alt.Chart(first_rows(table, table["subject"]).fillna({"cost_usd": 0}), width=WIDTH)
        .mark_bar()
        .encode(
            alt.X("cost_usd:Q", title="US dollars").axis(format="$~f", tickCount=6),
            rows_axis(),
            alt.Color("model:N", title=None),
            tooltip=["subject:N", "model:N", alt.Tooltip("cost_usd:Q", title="cost", format="$.4f")],
        )
    )


def comparison(table: Any) -> Any:
    """How often, beside how long: first the runs by status, then each step."""
    sides = list(table["side"].drop_duplicates())
    table = table.sort_values("what", kind="stable")
    table = first_rows(table, table["name"].where(table["what"] == "step", "runs " + table["name"]))
    table = table.assign(mean=table["mean_seconds"].map(duration_text, na_action="ignore"))
    base = alt.Chart(table, width=WIDTH // 2 - 20, height=alt.Step(13)).encode(
        alt.YOffset("side:N", sort=sides),
        alt.Color("side:N", title=None)
        .scale(domain=sides, range=[style.BLUE, style.ORANGE])
        .legend(orient="bottom", labelLimit=300),
        tooltip=[
            "side:N",
            "name:N",
            "count:Q",
            alt.Tooltip("per_run:Q", title="per run", format=".3f"),
            "mean:N",
        ],
    )
    order = list(table["label"].drop_duplicates())
    rows = rows_axis().scale(domain=order)
    often = base.encode(alt.X("per_run:Q", title="per run"), rows)
    # Points, since the length of a bar means nothing on such an axis.
    seconds = table["mean_seconds"][table["mean_seconds"] > 0]
    span = (seconds.min(), seconds.max()) if len(seconds) else (0, 0)
    long = base.transform_filter("datum.mean_seconds > 0").encode(
        style.duration_axis("mean_seconds", *span).title("mean duration"), rows.axis(None)
    )
    counts = often.mark_text(align="left", dx=3, style=_LABEL).encode(text=alt.Text("count:Q", format=","))
    times = long.mark_text(align="left", dx=7, style=_LABEL).encode(text="mean:N")
    return alt.hconcat(often.mark_bar() + counts, long.mark_circle(size=70, opacity=1) + times)
