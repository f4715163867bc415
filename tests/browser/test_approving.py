"""Nobody approves the wrong thing, or is told that something happened which did not."""

from datetime import date, datetime, time
from typing import Literal

import pandas
import pytest
from playwright.sync_api import expect
from pydantic import BaseModel, Field, field_validator

from axiom_nb import File
from tests.browser.helpers.approvers import LAPTOP, PHONE, button, fits_the_phone, start
from tests.browser.helpers.labs import PATIENCE_S
from tests.browser.helpers.looks import expect_accessible, screenshots
from tests.graphs import act, task


@pytest.fixture
def payments(ax):
    """Opens that many gates, which differ only in their subjects and amounts, and gives them."""

    def payments(count, **gate):
        @ax.action(gate={"reason": "Pay the supplier?", **gate})
        def pay(amount):
            pass

        for n in range(count):
            start(ax, act("pay", inputs={"amount": "context.amount"}), f"invoice/{n}", amount=100 + n)
        return ax.inbox()

    return payments


def look_at(page, name):
    expect_accessible(page.locator("html"))
    screenshots(page.locator("body"), name, narrow=360)


def test_a_second_tap_approves_nothing_and_the_next_task_opens_only_on_purpose(payments, visit):
    gates, page = payments(3), visit("dana")
    expect(page.get_by_role("option")).to_have_count(3)
    expect(button(page, "Approve")).to_have_count(0)
    look_at(page, "list")
    page.get_by_role("option").first.tap()
    (approve := button(page, "Approve")).tap(trial=True)
    box = approve.bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
        page.wait_for_timeout(400)
    expect(page.get_by_role("status")).to_contain_text("Approved by you. “Pay the supplier?” for invoice/0.")
    assert [gate.status for gate in gates] == ["completed", "open", "open"]
    look_at(page, "approved")

    # Nor could the second tap of a pair that opens a task reach its buttons.
    takes_taps = button(page, "Open the next task").evaluate("""async (next) => {
        next.click();
        await new Promise((resume) => setTimeout(resume));
        return getComputedStyle(document.querySelector("[type=submit]")).pointerEvents !== "none";
    }""")
    assert not takes_taps
    expect(page.get_by_role("article")).to_contain_text("invoice/1")


def test_a_reload_shows_the_same_task_even_once_it_has_been_answered(payments, visit):
    gates = payments(3)
    page = visit("dana", gates[2])
    article = page.get_by_role("article")
    expect(article).to_contain_text("invoice/2")
    page.reload()
    expect(article).to_contain_text("invoice/2")
    page.get_by_role("button", name="All tasks").tap()
    page.get_by_role("option", name="invoice/1").tap()
    gates[1].reject("Paid already", by="lee")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Rejected by lee. “Pay the supplier?” for invoice/1.")
    expect(button(page, "Approve")).to_have_count(0)


def test_a_link_to_someone_elses_task_opens_no_other(ax, visit):
    start(ax, task("ask"), "order/1")
    start(ax, task("ask", candidateUsers=["lee"]), "order/2")
    page = visit("dana", ax.inbox()[1])
    expect(page.get_by_role("status")).to_contain_text("This task is not in your inbox")
    expect(button(page, "Complete")).to_have_count(0)
    assert "order/2" not in page.content()


def test_a_voter_stays_on_their_gate_and_is_told_its_outcome(payments, visit):
    gate, _ = payments(2, quorum=(2, 3))
    page = visit("sam", gate, LAPTOP)
    button(page, "Reject…").click()
    page.get_by_label("Reason for rejecting").fill("Too much")
    button(page, "Vote against").click()
    outcome = page.get_by_role("status")
    expect(outcome).to_contain_text("You voted against. “Pay the supplier?” for invoice/0. It is not decided")
    for name in ("dana", "lee"):
        gate.approve(by=name)
    expect(outcome).to_contain_text("Approved. “Pay the supplier?” for invoice/0. You voted against.")
    expect(button(page, "Approve")).to_have_count(0)
    look_at(page, "outvoted")


def test_the_ninth_task_does_not_move_when_the_first_is_answered(payments, visit):
    gates = payments(9)
    pages = [visit("dana", gates[8], device) for device in (PHONE, LAPTOP)]

    def seen():
        return [(p.get_by_role("article").inner_text(), button(p, "Approve").bounding_box()) for p in pages]

    before = seen()
    gates[0].approve(by="lee")
    for page in pages:
        expect(page.locator("header")).to_contain_text("8 open tasks")
    assert seen() == before and "invoice/8" in before[0][0]


def test_the_inbox_is_searched_and_filtered(payments, visit):
    page = visit("dana", device=LAPTOP)
    expect(page.locator("main")).to_contain_text("Nothing is waiting for an answer")
    look_at(page, "empty")
    gates, options = payments(10), page.get_by_role("option")
    gates[3].claim(by="dana")
    gates[4].approve(by="dana")
    expect(page.locator("header")).to_contain_text("9 open tasks")
    look_at(page, "full")
    for act_on_page, subject in [
        (lambda: page.get_by_label("Search tasks").fill("109"), "invoice/9"),
        (page.reload, "invoice/9"),
        (
            lambda: (page.get_by_label("Search tasks").clear(), button(page, "Claimed by me").click()),
            "invoice/3",
        ),
        (button(page, "Finished").click, "invoice/4"),
    ]:
        act_on_page()
        expect(options).to_have_count(1)
        expect(options).to_contain_text(subject)
    expect(page.get_by_role("article")).to_contain_text("invoice/0")


class Parcel(BaseModel):
    code: str
    count: int = Field(ge=1)


class Address(BaseModel):
    street: str
    floor: int | None = None


class Delivery(BaseModel):
    day: date
    window: time
    call_at: datetime
    latest: date | None = None
    address: Address
    parcels: list[Parcel]
    notes: list[str] = []
    extras: list[Literal["signature", "insurance"]] = []

    @field_validator("day")
    def is_a_weekday(cls, day):
        if day.weekday() > 4:
            raise ValueError("we deliver only on weekdays")
        return day


def test_dates_lists_and_nested_models_have_controls_and_faults_show_under_their_fields(ax, visit):
    @ax.workflow
    def flow(ctx):
        return {"plan": ctx.ask("Plan the delivery", form=Delivery).model_dump_json()}

    run = ax.start(flow, subject="order/1")
    page = visit("dana", device=PHONE | {"timezone_id": "Asia/Kolkata"})

    def field(label):
        return page.get_by_label(label, exact=True)

    field("Day").press_sequentially("tomorrow")
    field("Latest").press_sequentially("12")
    field("Window").fill("14:30")
    field("Call At").fill("2026-01-09T09:00")
    field("Street").fill("1 High Street")
    for label, code, count in [("1", "007", str(2**60 + 1)), ("2", "B", "0")]:
        button(page, "Add to Parcels").tap()
        parcel = page.get_by_role("group", name=f"Parcel {label}")
        parcel.get_by_label("Code").fill(code)
        parcel.get_by_label("Count").fill(count)
    button(page, "Add to Notes").tap()
    field("Notes 1").fill("12")
    field("insurance").check()
    button(page, "Submit").tap()
    expect(field("Latest")).to_have_accessible_description("Is incomplete, or does not exist")
    field("Latest").fill("2026-02-01")
    field("Street").press("Enter")
    expect(field("Day")).to_have_accessible_description("Is required")
    field("Day").fill("2026-01-10")
    field("Street").press("Enter")
    expect(parcel.get_by_label("Count")).to_have_accessible_description("Must be at least 1")
    assert fits_the_phone(page)
    look_at(page, "form")

    # Only the workflow can run the model's own validator.
    button(page, "Remove Parcel 2").tap()
    button(page, "Submit").tap()
    expect(page.get_by_role("status")).to_contain_text("Not accepted.")
    button(page, "Correct the answer").tap()
    expect(field("Day")).to_have_accessible_description("We deliver only on weekdays")
    expect(field("Call At")).to_have_value("2026-01-09T09:00")
    field("Day").fill("2026-01-12")
    button(page, "Submit").tap()
    expect(page.get_by_role("status")).to_contain_text("Answered by you.")
    assert Delivery.model_validate_json(run.wait(PATIENCE_S).context["plan"]) == Delivery(
        day="2026-01-12",
        window="14:30",
        call_at="2026-01-09T03:30Z",
        latest="2026-02-01",
        address={"street": "1 High Street"},
        parcels=[{"code": "007", "count": 2**60 + 1}],
        notes=["12"],
        extras=["insurance"],
    )


def test_an_approver_can_read_every_value_with_lists_as_lists_and_records_as_tables(ax, visit):
    payees = [{"name": f"Payee {n}", "account": f"GB{n:020}", "amount": 2**60 + n} for n in range(60)]
    values = {f"small{n}": n for n in range(60)} | {
        "payees": payees,
        "codes": [f"code {n}" for n in range(600)],
    }
    values["terms"] = "All of it. " * 2000 + "The end."
    start(ax, task("ask", inputs={name: f"context.{name}" for name in values}), **values)
    page = visit("dana")
    rows = page.get_by_label("payees").get_by_role("row")
    expect(rows).to_have_count(61)
    expect(rows.last.get_by_role("cell")).to_have_text(["60", *map(str, payees[-1].values())])
    expect(page.get_by_role("term")).to_have_text(list(values))
    for _ in range(2):
        button(page, "Show more").first.tap()
    expect(page.get_by_role("listitem")).to_have_text(values["codes"])
    expect(page.get_by_role("definition").last).to_have_text(values["terms"])
    assert fits_the_phone(page)


def test_each_attachment_keeps_its_name_and_a_table_its_index(ax, visit, tmp_path):
    files = {"quote": ("quote.txt", "900"), "bill": ("bill.txt", "900"), "older": ("old/bill.txt", "800")}
    (tmp_path / "old").mkdir()
    for name, text in files.values():
        (tmp_path / name).write_text(text)
    values = {key: File(tmp_path / name) for key, (name, _) in files.items()}
    frame = pandas.DataFrame({"total": [5, 6, 7]})
    values |= {"ranged": frame.set_axis(pandas.RangeIndex(2024, 2027)), "picked": frame.iloc[[2, 0, 1]]}
    values["lines"] = [
        {"item": "Paper", "price": 12.5, "paid": True},
        {"item": "Ink", "price": 30, "paid": False},
    ]
    start(ax, task("ask", inputs={name: f"context.{name}" for name in values}), **values)
    page = visit("dana")
    listed = page.get_by_label("Files").get_by_role("listitem")
    expect(listed).to_contain_text(
        ["quote.txt", "bill.txt", "bill (2).txt", "ranged.parquet", "picked.parquet"]
    )
    with page.expect_download() as download:
        button(listed.nth(1), "Download").tap()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("bill.txt", "900")
    for row, cells in [(3, ["", "total", "2024", "5"]), (4, ["", "total", "2", "7"])]:
        button(listed.nth(row), "Open").tap()
        expect(listed.nth(row).locator("tr:first-child > *")).to_have_text(cells)
    look_at(page, "files")


def test_an_approval_whose_reply_is_lost_is_shown_to_have_gone_through(payments, visit):
    [gate], page = payments(1), visit("dana")

    def lose_the_connection(route):
        route.fetch()
        route.abort()

    expect(button(page, "Approve")).to_be_visible()
    page.route("**/approve", lose_the_connection)
    page.route("**/inbox/state*", lambda route: route.abort())
    button(page, "Approve").tap()
    expect(page.locator("form")).to_contain_text("may or may not have gone through")
    assert gate.status == "completed"
    page.unroute("**/inbox/state*")
    expect(page.get_by_role("status")).to_contain_text("Approved by you.")
    expect(page.get_by_role("alert")).to_have_count(0)
