"""No row leaves a table, or enters it twice, on a guess; and nobody is asked where the evidence is good."""

from datetime import date, timedelta
from itertools import product

import pytest

from landing_core.base.edits import SetCell, StrikeRow
from landing_core.base.errors import UsageError
from landing_core.manifest.rules import active_rules
from landing_core.review.actions import Approve, Assign, RollBack
from landing_core.review.deciding import decide, undo
from landing_core.review.editing import EditCells
from tests.harness import feed
from tests.landing_core.formats.test_workbooks import xlsx

COLUMNS = 'ref = { type = "text", required = true }\nstate = "text"\namount = "decimal(12,2)"'
DATED = COLUMNS + '\nat = "timestamp"'
KEYED, APPEND, UPSERT = 'key = ["ref"]', 'load = "append"', 'load = "upsert"\nkey = ["ref"]'
D = "2026-09-14"


def rows(refs, state="New", amount=1, at=None):
    return [f"{ref},{state},{amount}" + (f",{at}" if at else "") for ref in refs]


def csv(*groups):
    lines = [line for group in groups for line in group]
    return "\n".join(["ref,state,amount" + ",at" * (lines[0].count(",") == 3), *lines, ""]).encode()


def table(desk, columns="ref"):
    return sorted(row if len(row) > 1 else row[0] for row in desk.rows(columns))


@pytest.fixture
def dock(desk):
    return lambda extra="", columns=COLUMNS, **more: desk.configure(feed(extra, filename="*", columns=columns, **more))


FIRST = csv(rows("ABCDE"))
ONE_CHANGED = csv(rows("ABCD"), rows("E", amount=9))
REPRICED = csv(rows("ABCDE", amount=9))
NEW_EVENTS = csv(rows("ABCDE", "Picked", 9))
TWO_LINES = csv(rows("BC", amount=9))

# The first file is always d_D.csv, or d_D_0800.csv where the second has a time.
SECOND_FILES = [
    ("", f"d_{D}.csv", ONE_CHANGED, "replaces"),
    ("", f"d_{D}.csv", REPRICED, "replaces"),
    ("", f"d_{D} (1).csv", REPRICED, "replaces"),
    ("", f"D_{D}_V2.txt", NEW_EVENTS, "replaces"),
    ("", f"Korrektur d_{D}.csv", NEW_EVENTS, "replaces"),
    ("", f"d_{D}_1130.csv", ONE_CHANGED, "replaces"),
    ("", f"d_all_{D}.csv", csv(rows("ABCDEFG")), "replaces"),
    (KEYED, f"d_{D}.csv", NEW_EVENTS, "replaces"),
    ("", f"d_{D}.csv", NEW_EVENTS, "asks"),
    ("", f"d_{D}_0900.csv", REPRICED, "asks"),
    (KEYED, f"d_{D}_0900.csv", NEW_EVENTS, "asks"),
    (KEYED, f"d_USD_{D}.csv", REPRICED, "asks"),
    ("", f"d_cancelled_{D}.csv", csv(rows("ABCD")), "asks"),
    ("", f"d_{D}_corrected.csv", TWO_LINES, "asks"),
    (APPEND, f"d_{D}_2.csv", REPRICED, "asks"),
    ("", f"d_amended_{D}.csv", csv(rows("UVWXYZ")), "asks"),
    (KEYED, f"d_{D}_V2.csv", csv(rows("UVWXYZ")), "asks"),
    (UPSERT, f"d_amended_{D}.csv", csv(rows("UVWXYZ")), "adds"),
    (KEYED, f"d_{D}.csv", csv(rows("ABC", amount=9)), "asks"),
    (APPEND, f"d_{D}.csv", csv(rows("XYZ")), "adds"),
    (APPEND, f"d_{D}_0900.csv", REPRICED, "adds"),
    (APPEND, f"d_{D}_v2.csv", ONE_CHANGED, "replaces"),
    (f"{APPEND}\n{KEYED}", f"d_{D}.csv", REPRICED, "replaces"),
    (APPEND, f"d_{D}.csv", ONE_CHANGED, "asks"),
    (APPEND, f"d_{D}.csv", TWO_LINES, "asks"),
    (APPEND, f"d_{D}_fix.csv", TWO_LINES, "asks"),
    (f"{APPEND}\n{KEYED}", f"d_{D}_0900.csv", csv(rows("EFG", amount=9)), "asks"),
    (UPSERT, f"d_{D}.csv", csv(rows("ABCD", "Picked")), "adds"),
    (UPSERT, f"d_{D}_0900.csv", csv(rows("ABC"), rows("F")), "adds"),
    (UPSERT, f"d_{D}_fix.csv", TWO_LINES, "adds"),
    (UPSERT, f"d_{D}_v2.csv", csv(rows("ABCD")), "replaces"),
    (UPSERT, f"d_{D} please use this.csv", csv(rows("ABC"), rows("D", amount=9)), "asks"),
    (UPSERT, f"d_{D}_poprawiony.csv", csv(rows("ABCD")), "asks"),
    (UPSERT, f"d_{D}_poprawiony.csv", ONE_CHANGED, "adds"),
    (UPSERT, f"d_{D}_b.csv", csv(rows("AB"), rows("XYZ")), "adds"),
    ('load = "replace"\nreplace_by = "ref"', f"d_{D}_b.csv", csv(rows("ABCD")), "asks"),
]


@pytest.mark.parametrize(("extra", "name", "content", "outcome"), SECOND_FILES)
def test_a_dates_second_file(desk, dock, extra, name, content, outcome):
    dock(extra).drop(FIRST, f"d_{D}_0800.csv" if name[-8:-4].isdigit() else f"d_{D}.csv")
    desk.drop(content, name)
    outcomes = {"replaces": ["superseded", "loaded"], "adds": ["loaded", "loaded"], "asks": ["loaded", "conflict"]}
    assert desk.outcomes() == outcomes[outcome]


@pytest.mark.parametrize(
    ("other", "outcome"),
    [
        ({}, "loaded"),
        ({"subject": "RE: Your file was rejected"}, "loaded"),
        ({"subject": "[EXTERNAL] Statement EUR (corrected)"}, "loaded"),
        ({"subject": "Statement USD"}, "conflict"),
        ({"sender": "south@haulier.example"}, "conflict"),
    ],
)
def test_the_same_name_counts_only_from_the_same_sender_and_subject(desk, dock, other, outcome):
    dock(KEYED, source="inbox").receive({f"d_{D}.csv": FIRST}, subject="Statement EUR")
    desk.receive({f"d_{D}.csv": REPRICED}, **{"subject": "Statement EUR"} | other)
    assert desk.outcomes()[1] == outcome


def test_the_same_name_in_another_folder_is_another_file(desk, dock):
    dock(KEYED).drop(FIRST, f"d_{D}.csv", folder="EUR")
    assert desk.drop(REPRICED, f"d_{D}.csv", folder="USD").reason == "conflict"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"name": f"d_011_{D}.csv"}, {"name": f"d_012_{D}.csv"}),
        ({"name": f"d_{D}_40112233.csv"}, {"name": f"d_{D}_40112299.csv"}),
        ({"name": f"d_1030_{D}_0600.csv"}, {"name": f"d_1040_{D}_0601.csv"}),
        ({"name": f"d_leeds_{D}.csv"}, {"name": f"d_york_{D}.csv"}),
        ({"name": f"d_{D}.csv", "folder": "leeds"}, {"name": f"d_{D}.csv", "folder": "york"}),
    ],
)
@pytest.mark.parametrize("content", [ONE_CHANGED, csv(rows("ABCDEF"))])
def test_another_accounts_file_may_share_any_rows(desk, dock, one, other, content):
    dock().drop(FIRST, **one)
    assert desk.drop(content, **other).reason == "conflict"


@pytest.mark.parametrize(
    ("other", "outcome"),
    [
        ({"subject": "Stock York"}, "conflict"),
        ({"sender": "york@haulier.example"}, "conflict"),
        ({"subject": "Please use this one"}, "loaded"),
    ],
)
def test_so_may_its_mail(desk, dock, other, outcome):
    dock(source="inbox").receive({f"d_{D}.csv": FIRST}, subject="Stock Leeds")
    desk.receive({f"d_{D}.csv": ONE_CHANGED}, **{"subject": "Stock Leeds"} | other)
    assert desk.outcomes()[1] == outcome


@pytest.mark.parametrize(
    ("name", "refs", "outcome"),
    [
        (f"d_011_{D}_0900.csv", "AB", "conflict"),
        (f"d_012_{D}_0800.csv", "A", "conflict"),
        (f"d_011_{D}_0900.csv", "A", "duplicate"),
        (f"d_011_{D}_0800.csv", "AB", "loaded"),
    ],
)
def test_one_row_in_common_may_be_chance(desk, dock, name, refs, outcome):
    dock().drop(csv(rows("A")), f"d_011_{D}_0800.csv")
    desk.drop(csv(rows(refs)), name)
    assert desk.outcomes()[1] == outcome


def test_a_name_that_every_file_has_says_nothing(desk, dock):
    dock('business_date = "arrived"').drop(FIRST, "latest.csv")
    assert desk.drop(REPRICED, "latest.csv").reason == "conflict"


def test_a_window_that_slides_within_a_day_is_no_correction(desk, dock):
    hours = [rows(f"{hour}", at=f"{D} 0{hour}:00") for hour in range(7)]
    dock(columns=DATED).drop(csv(*hours[:6]), f"d_{D}_0600.csv")
    assert desk.drop(csv(*hours[1:]), f"d_{D}_0700.csv").reason == "conflict"


def test_an_older_version_that_comes_later_does_not_replace_the_newer(desk, dock):
    dock().drop(ONE_CHANGED, f"d_{D}_v10.csv")
    assert "newer version" in desk.drop(FIRST, f"d_{D}_v9.csv").message


def test_versions_may_count_from_zero(desk, dock):
    dock().drop(FIRST, f"d_{D}_v0.csv")
    assert desk.drop(NEW_EVENTS, f"d_{D}_v1.csv").version == 2


def test_a_clock_that_is_set_back_loses_no_correction(desk, dock):
    dock().drop(FIRST, f"d_{D}.csv")
    desk.site.now -= timedelta(hours=2)
    assert desk.drop(ONE_CHANGED, f"d_{D}.csv").version == 2


def test_a_change_that_is_changed_back_is_not_taken_for_a_resend(desk, dock):
    dock(UPSERT)
    for hour, state in enumerate(["Open", "Closed", "Open"]):
        file = desk.drop(csv(rows("A", state)), f"d_{D}_0{hour}00.csv")
    assert file.reason == "revert"
    decide(desk.dock, [file.id], Approve(), "clerk")
    assert table(desk, "state") == ["Open"]


@pytest.mark.parametrize("extra", [APPEND, ""])
def test_a_file_that_was_reassigned_does_not_load_again_when_it_is_touched(desk, dock, extra):
    file = dock(extra).drop(FIRST, f"d_{D}.csv")
    decide(desk.dock, [file.id], Assign(business_date=date(2026, 9, 11)), "clerk")
    assert desk.drop(FIRST, f"d_{D}.csv").status == "duplicate"
    assert len(table(desk)) == 5


class TestAskingOnce:
    def hourly(self, desk, day, hours):
        return [desk.drop(csv(rows("ABC", f"Seen {day} {hour}")), f"d_2026-09-{day}_{hour}00.csv") for hour in hours]

    def test_an_answer_holds_for_the_files_that_wait_and_those_to_come(self, desk, dock):
        dock()
        decided = decide(desk.dock, [self.hourly(desk, 10, (10, 11, 12))[1].id], Approve(add=True), "clerk")
        assert "add it" in decided.rules[0].description
        self.hourly(desk, 11, range(10, 22))
        assert len(table(desk)) == 3 * 15
        corrected = desk.drop(csv(rows("AB", "Seen 11 12"), rows("C", "Lost")), "d_2026-09-11_1200_v2.csv")
        assert (corrected.version, len(table(desk))) == (2, 3 * 15)

    def test_undo_takes_the_answer_back_and_once_never_keeps_it(self, desk, dock):
        dock()
        second = self.hourly(desk, 10, (10, 11, 12))[1]
        undo(desk.dock, decide(desk.dock, [second.id], Approve(add=True), "clerk").id, "clerk")
        decide(desk.dock, [second.id], Approve(add=True, once=True), "clerk")
        assert desk.outcomes() == ["loaded", "loaded", "conflict"]
        with desk.dock.manifest.read() as session:
            assert not active_rules(session)

    def test_an_answer_to_add_never_doubles_rows(self, desk, dock):
        dock().drop(FIRST, f"d_north_{D}.csv")
        decide(desk.dock, [desk.drop(csv(rows("XYZ")), f"d_south_{D}.csv").id], Approve(add=True), "clerk")
        assert desk.drop(csv(rows("PQ")), f"d_east_{D}.csv").status == "loaded"
        held = desk.drop(ONE_CHANGED, f"d_north_sorry_{D}.csv")
        assert held.problem["params"]["replaces"] == [1]
        decide(desk.dock, [held.id], Approve(), "clerk")
        assert desk.outcomes() == ["superseded", "loaded", "loaded", "loaded"]

    @pytest.mark.parametrize("changed", ["E", "ABCDE"])
    def test_an_answer_about_stores_says_nothing_of_a_stores_later_file(self, desk, dock, changed):
        dock()
        questions = 0
        for day, hour, store in product((14, 15), (10, 11, 12), ("011", "012")):
            content = csv(*(rows(ref, amount=f"{day}{hour}{store}" if ref in changed else day) for ref in "ABCDE"))
            file = desk.drop(content, f"d_{store}_2026-09-{day}_{hour}00.csv")
            if file.reason:
                questions += 1
                decide(desk.dock, [file.id], Approve(add=hour == 10), "clerk")
        assert desk.outcomes() == (["superseded"] * 4 + ["loaded"] * 2) * 2
        assert questions == (1 if changed == "E" else 2)

    def test_hours_that_have_been_added_never_replace_one_another_unasked(self, desk, dock):
        dock().drop(FIRST, f"d_{D}_0800.csv")
        decide(desk.dock, [desk.drop(csv(rows("XYZ")), f"d_{D}_0900.csv").id], Approve(add=True), "clerk")
        assert desk.drop(ONE_CHANGED, f"d_{D}_1000.csv").reason == "conflict"

    def test_nor_is_one_store_a_duplicate_of_another(self, desk, dock):
        dock().drop(FIRST, f"d_011_{D}.csv")
        decide(desk.dock, [desk.drop(ONE_CHANGED, f"d_012_{D}.csv").id], Approve(add=True), "clerk")
        assert desk.drop(FIRST, f"d_013_{D}.csv").status == "loaded"

    def test_an_answer_about_vans_does_not_add_a_correction(self, desk, dock):
        dock().drop(FIRST, f"d_{D}_V1.csv")
        decide(desk.dock, [desk.drop(csv(rows("UVWXYZ")), f"d_{D}_V2.csv").id], Approve(add=True), "clerk")
        assert desk.drop(csv(rows("KLMNOPQ")), f"d_{D}_V3.csv").status == "loaded"
        held = desk.drop(csv(rows("BC", "Lost")), f"d_{D}_corrected.csv")
        assert held.problem["params"]["replaces"] == [1]

    def test_an_answer_to_replace_spares_what_was_added(self, desk, dock):
        dock()
        for day, names in {14: ["draft", "agreed"], 15: ["returns", "draft", "agreed"]}.items():
            for name in names:
                if (file := desk.drop(csv(rows(name[:2], name, day)), f"d_{name}_2026-09-{day}.csv")).reason:
                    decide(desk.dock, [file.id], Approve(add=name != "agreed"), "clerk")
        assert desk.outcomes() == ["superseded", "loaded", "loaded", "superseded", "loaded"]

    def test_an_answer_to_replace_holds_only_for_those_names_and_full_files(self, desk, dock):
        dock().drop(FIRST, f"d_draft_{D}.csv")
        decide(desk.dock, [desk.drop(NEW_EVENTS, f"d_agreed_{D}.csv").id], Approve(), "clerk")
        for day, name, content in [(15, "agreed", "ABCDE"), (16, "cancelled", "ABCDE"), (17, "agreed", "A")]:
            desk.drop(csv(rows("ABCDE", amount=day)), f"d_draft_2026-09-{day}.csv")
            desk.drop(csv(rows(content, "Picked", day)), f"d_{name}_2026-09-{day}.csv")
        assert desk.outcomes()[2:] == ["superseded", "loaded", "loaded", "conflict", "loaded", "conflict"]

    @pytest.mark.parametrize("others", [0, 12])
    def test_no_answer_doubles_a_declared_key(self, desk, dock, others):
        dock(KEYED).drop(FIRST, f"d_north_{D}.csv")
        decide(
            desk.dock, [desk.drop(csv(rows("XY")), f"d_south_{D}.csv").id], Approve(add=True), "clerk", remember=True
        )
        for number in range(others):
            desk.drop(csv(rows([f"N{number}"])), f"d_more_{D}_{number}.csv")
        held = desk.drop(csv(rows("EFG", amount=9)), f"d_east_{D}.csv")
        assert held.problem["code"] == "repeats_keys"
        with pytest.raises(UsageError, match="cannot be added"):
            decide(desk.dock, [held.id], Approve(add=True), "clerk")


class TestOtherDates:
    def days(self, first, last):
        return csv(*(rows([f"{day}a", f"{day}b"], at=f"2026-09-{day:02} 10:00") for day in range(first, last + 1)))

    @pytest.mark.parametrize("extra", ["", APPEND])
    @pytest.mark.parametrize("spans", [[(2, 8), (3, 9)], [(1, 1), (1, 2)], [(3, 9), (2, 8)], [(1, 8), (8, 14)]])
    def test_a_file_that_repeats_another_dates_dated_rows_is_held(self, desk, dock, extra, spans):
        dock(extra, DATED)
        held = [desk.drop(self.days(*span), f"d_2026-09-{span[1]:02}.csv") for span in spans][1]
        assert (held.reason, held.problem["code"]) == ("stale_copy", "overlap")
        assert 'load = "replace" and replace_by = "at"' in held.problem["engineer"]

    @pytest.mark.parametrize("extra", ["", KEYED, APPEND])
    def test_so_is_one_whose_figures_have_changed_since(self, desk, dock, extra):
        dock(extra, DATED).drop(self.days(2, 8), "d_2026-09-08.csv")
        held = desk.drop(self.days(7, 13).replace(b",1,", b",2,"), "d_2026-09-13.csv")
        assert "with other values" in held.message

    @pytest.mark.parametrize(
        ("extra", "later", "outcome"),
        [
            (APPEND, rows("CDEFG"), "stale_copy"),
            (APPEND, rows("EFG"), "loaded"),
            (f"{APPEND}\n{KEYED}", rows("EFG", amount=9), "stale_copy"),
            (KEYED, rows("ACEFG"), "loaded"),
        ],
    )
    def test_undated_rows_are_not_appended_twice(self, desk, dock, extra, later, outcome):
        dock(extra).drop(FIRST, "d_2026-09-10.csv")
        desk.drop(csv(later), "d_2026-09-11.csv")
        assert desk.outcomes()[1] == outcome

    def log(self, numbers, changed=()):
        return csv(*(rows([f"T{n}"], "Paid" if n in changed else "New", n * 7 % 13) for n in numbers))

    @pytest.mark.parametrize(
        ("first", "second", "changed"),
        [
            (range(14), range(2, 17), ()),
            (range(7), range(1, 8), ()),
            (range(20), range(17, 40), ()),
            (range(14, 0, -1), range(17, 2, -1), ()),
            (range(20), range(4, 24), (9, 19)),
            (range(6), range(11), ()),
            (sorted(range(14), key=lambda n: n % 3), sorted(range(2, 17), key=lambda n: n % 3), ()),
        ],
        ids=["oldest first", "a row a day", "an end in common", "newest first", "restated", "to date", "by depot"],
    )
    @pytest.mark.parametrize("step", [1, -1], ids=["in order", "filled in backwards"])
    def test_a_rolling_window_without_dates_is_held(self, desk, dock, first, second, changed, step):
        dock()
        files = [(self.log(first), "d_2026-09-10.csv"), (self.log(second, changed), "d_2026-09-11.csv")]
        held = [desk.drop(*file) for file in files[::step]][1]
        assert (held.reason, held.problem["code"]) == ("stale_copy", "overlap")
        assert "as a rolling window does" in held.message
        assert '"upsert" with a key' in held.problem["engineer"]

    @pytest.mark.parametrize(
        ("second", "changed"),
        [
            (range(20), (0, 1, 7, 19)),
            (range(23), ()),
            (range(4, 20), ()),
            ([n for n in range(3, 25) if n != 8], ()),
            (range(1, 21), (5, 11)),
            (range(20, 40), ()),
        ],
        ids=["stock", "a list that grows", "or shrinks", "open invoices", "a product replaced", "another day's"],
    )
    def test_other_undated_rows_may_stay_from_day_to_day(self, desk, dock, second, changed):
        dock().drop(self.log(range(20)), "d_2026-09-10.csv")
        assert desk.drop(self.log(second, changed), "d_2026-09-11.csv").status == "loaded"

    def test_the_oldest_open_invoice_may_be_the_only_one_paid(self, desk, dock):
        dock()
        for day, paid in enumerate([(), (4,), (0, 4)], 1):
            desk.drop(self.log(n for n in range(10 + day) if n not in paid), f"d_2026-09-0{day}.csv")
        assert desk.outcomes() == ["loaded"] * 3

    def test_an_old_feed_that_turns_into_a_window_doubles_no_row(self, desk, dock):
        dock()
        for day in range(1, 29):
            desk.drop(self.log(range((day - (day > 12)) * 5, day * 5 + 5)), f"d_2026-08-{day:02}.csv")
        assert desk.outcomes()[11:13] == ["loaded", "stale_copy"]
        assert len(table(desk)) == len(set(table(desk)))

    def test_an_undated_month_to_date_shows_itself_when_a_month_starts(self, desk, dock):
        dock('rows = "any"')
        for day in range(20, 32):
            desk.drop(self.log(range(day * 5)), f"d_2026-08-{day}.csv")
        for day in (1, 2):
            desk.drop(self.log(range(200, 200 + day * 5)), f"d_2026-09-0{day}.csv")
        assert desk.outcomes()[-2:] == ["loaded", "stale_copy"]

    def test_a_queue_moves_as_a_window_does_and_is_asked_about_once(self, desk, dock):
        dock()
        files = [desk.drop(self.log(range(day * 2, day * 2 + 9)), f"d_2026-09-0{day}.csv") for day in (1, 2, 3)]
        decide(desk.dock, [files[1].id], Approve(), "clerk")
        assert desk.outcomes() == ["loaded"] * 3

    def test_a_month_to_date_may_start_small_but_not_be_cut_short(self, desk, dock):
        def send(day, days):
            lines = (rows([f"{day[:7]}-{n}-{k}" for k in range(5)], at=f"{day[:8]}{n:02}") for n in range(1, days + 1))
            return desk.drop(csv(*lines), f"d_{day}.csv").reason

        dock('load = "replace"\nreplace_by = "at"', DATED)
        assert not any(send(f"2026-08-{day}", day) for day in range(22, 30))
        assert send("2026-08-30", 1) == "row_count"
        assert not send("2026-09-01", 1)

    @pytest.mark.parametrize(
        ("moves_on", "asked"), [(range(5), [5]), ([0], [1, 2])], ids=["rates of the week", "a standing order"]
    )
    def test_rows_that_often_stay_the_same_are_not_asked_about_for_ever(self, desk, dock, moves_on, asked):
        dock()
        amount, held = 0, []
        for number in range(14):
            amount += number % 7 in moves_on
            file = desk.drop(csv(rows("ABC", amount=amount)), f"d_{date(2026, 8, 31) + timedelta(number)}.csv")
            if file.reason:
                held.append(number)
                decide(desk.dock, [file.id], Approve(), "clerk")
        assert held == asked

    def test_an_answer_for_weekends_says_nothing_of_weekdays(self, desk, dock):
        dock().drop(FIRST, "d_2026-09-11.csv")
        decide(desk.dock, [desk.drop(FIRST, "d_2026-09-12.csv").id], Approve(), "clerk")
        assert [desk.drop(FIRST, f"d_2026-09-{day}.csv").reason for day in (13, 14)] == [None, "stale_copy"]

    def test_so_is_a_file_that_sends_much_older_days_again(self, desk, dock):
        dock(columns=DATED)
        for day in range(1, 7):
            desk.drop(self.days(day, day), f"d_2026-09-0{day}.csv")
        late = csv(rows("XYZ", at="2026-09-02 09:00"), rows("UVW", at="2026-09-07 09:00"))
        assert desk.drop(late, "d_2026-09-07.csv").status == "loaded"
        again = self.days(1, 1) + self.days(8, 8).split(b"\n", 1)[1]
        assert desk.drop(again, "d_2026-09-08.csv").problem["params"]["file"] == 1

    @pytest.mark.parametrize("copies", [2, 3, 4])
    def test_a_file_that_was_exported_again_onto_its_end_is_asked_about_once(self, desk, dock, copies):
        held = dock().drop(FIRST * copies, f"d_{D}.csv")
        assert (held.status, held.problem["code"]) == ("held", "copies")
        assert desk.drop(FIRST + ONE_CHANGED, "d_2026-09-15.csv").status == "loaded"
        decide(desk.dock, [held.id], Approve(), "clerk")
        assert desk.drop(NEW_EVENTS * copies, "d_2026-09-16.csv").status == "loaded"

    @pytest.mark.parametrize(("columns", "at", "reason"), [(COLUMNS, None, None), (DATED, D, "row_count")])
    def test_two_sheets_may_have_the_same_stock_but_not_the_same_events(self, desk, dock, columns, at, reason):
        sheet = [line.split(",") for line in csv(rows("ABC", at=at)).decode().splitlines()]
        dock('sheets = "*"', columns + '\ndepot = { type = "text", from = "sheet" }')
        assert desk.drop(xlsx(sheet, sheet), f"d_{D}.xlsx").reason == reason

    def test_open_invoices_are_asked_about_once(self, desk, dock):
        dock(columns=DATED)
        files = [desk.drop(self.days(1, day), f"d_2026-09-0{day}.csv") for day in (5, 6, 7)]
        decide(desk.dock, [files[1].id], Approve(), "clerk")
        desk.drop(self.days(2, 8), "d_2026-09-08.csv")
        assert desk.outcomes() == ["loaded"] * 4

    def test_stock_may_stand_still_at_a_weekend_but_not_on_a_weekday(self, desk, dock):
        dock()
        for day, content in {10: FIRST, 11: ONE_CHANGED, 12: ONE_CHANGED, 13: ONE_CHANGED, 14: ONE_CHANGED}.items():
            desk.drop(content, f"d_2026-09-{day}.csv")
        assert desk.outcomes() == [*["loaded"] * 4, "stale_copy"]

    def test_fridays_sales_again_on_saturday_are_still_a_stale_copy(self, desk, dock):
        dock()
        for day, content in {10: csv(rows("XYZ")), 11: FIRST, 12: FIRST}.items():
            desk.drop(content, f"d_2026-09-{day}.csv")
        assert desk.outcomes()[2] == "stale_copy"


REJECTED = {
    "a bad row": csv(rows("ABCD"), rows("E", amount="x")),
    "every row bad": csv(rows("ABCDE", amount="1 each")),
    "a renamed column": FIRST.replace(b"state", b"status"),
    "cut short": FIRST[:-6],
    "a wrong total": FIRST + b"Total,,6\n",
}


class TestRejectedOriginals:
    @pytest.mark.parametrize(
        "broken", [*REJECTED.values(), b"", b"PK\3\4 damaged"], ids=[*REJECTED, "empty", "damaged"]
    )
    def test_a_correction_closes_it_until_that_is_withdrawn(self, desk, dock, broken):
        reason = dock().drop(broken, f"d_{D}.csv").reason
        correction = desk.drop(FIRST, f"d_{D}.csv")
        assert (desk.outcomes(), correction.version) == (["superseded", "loaded"], 1)
        decide(desk.dock, [correction.id], RollBack(), "clerk")
        assert desk.outcomes() == [reason, "dismissed"]

    @pytest.mark.parametrize("broken", REJECTED.values(), ids=REJECTED)
    @pytest.mark.parametrize("later", [csv(rows("VWXYZ")), csv(rows("E"))], ids=["south", "one line"])
    def test_another_file_leaves_it_waiting(self, desk, dock, broken, later):
        reason = dock().drop(broken, f"d_{D}.csv").reason
        desk.drop(later, f"d_{D}.csv")
        assert desk.outcomes() == [reason, "loaded"]

    def test_another_account_with_the_same_keys_leaves_it_waiting(self, desk, dock):
        dock(KEYED).drop(REJECTED["a bad row"], f"d_EUR_{D}.csv")
        desk.drop(REPRICED, f"d_USD_{D}.csv")
        assert desk.outcomes() == ["bad_values", "loaded"]

    def test_it_is_closed_too_if_its_correction_was_collected_first(self, desk, dock):
        dock().drop(FIRST, f"d_{D}.csv")
        desk.drop(REJECTED["a bad row"], f"d_{D}.csv", at=desk.site.now - timedelta(hours=1))
        assert desk.outcomes() == ["loaded", "superseded"]

    def test_one_that_never_got_a_date_is_closed(self, desk, dock):
        dock('business_date = "column:at"', DATED).drop(csv(rows("ABCD", at=D), rows("E", amount="x", at=D)), "d.csv")
        desk.drop(csv(rows("ABCDE", at=D)), "d.csv")
        assert desk.outcomes() == ["superseded", "loaded"]


@pytest.mark.parametrize(
    ("name", "outcome"), [("eta_uk_2026-09-15.csv", "loaded"), ("eta_us_2026-09-15.csv", "ambiguous")]
)
def test_the_order_of_days_and_months_is_learnt_for_one_series_of_files(desk, dock, name, outcome):
    dock(columns=DATED).drop(csv(rows("A", at="25/11/2026")), f"eta_uk_{D}.csv")
    desk.drop(csv(rows("B", at="11/12/2026")), name)
    assert desk.outcomes()[1] == outcome


@pytest.mark.parametrize(("add", "kept"), [(False, "ABCD"), (True, "ABCDE")])
def test_an_upserts_correction_by_another_name_is_asked_about_once(desk, dock, add, kept):
    dock(UPSERT).drop(FIRST, f"d_{D}.csv")
    decide(desk.dock, [desk.drop(csv(rows("ABCD")), f"d_{D}_neuer Stand.csv").id], Approve(add=add), "clerk")
    assert table(desk) == list(kept)
    desk.drop(csv(rows("VWXYZ")), "d_2026-09-15.csv")
    assert desk.drop(csv(rows("VWXY")), "d_2026-09-15_neuer Stand.csv").status == "loaded"
    assert ("Z" in table(desk)) == add


@pytest.mark.parametrize("edit", [SetCell(2, "amount", "7"), StrikeRow(2, "Twice")])
def test_a_resend_does_not_undo_a_persons_edit(desk, dock, edit):
    dock().drop(FIRST, f"d_{D}.csv")
    decide(desk.dock, [1], EditCells([edit]), "clerk")
    edited = table(desk, "ref, amount")
    assert desk.drop(csv(rows("EDCBA")), f"d_{D}.csv").status == "duplicate"
    assert table(desk, "ref, amount") == edited


def test_an_earlier_version_is_known_again_after_a_column_is_widened(desk, dock):
    dock().drop(FIRST, f"d_{D}.csv")
    desk.drop(ONE_CHANGED, f"d_{D}.csv")
    assert dock(columns=COLUMNS.replace("12,2", "16,4")).drop(csv(rows("EDCBA")), f"d_{D}.csv").reason == "revert"


@pytest.mark.parametrize(
    ("settings", "again", "outcome"),
    [
        ("", rows(["A12"], at="2026-09-12 10:00"), "stale_copy"),
        (APPEND, rows(["A12", "B12"], at="2026-09-12 10:00"), "stale_copy"),
        (KEYED, rows(["A14"], amount=9, at="2026-09-14 10:00"), "stale_copy"),
        (KEYED, rows(["late"], at="2026-09-12 10:00"), "loaded"),
    ],
)
def test_a_few_rows_of_an_older_file_do_not_load_twice(desk, dock, settings, again, outcome):
    dock(settings, DATED)
    for day in range(12, 16):
        own = rows([f"{letter}{day}" for letter in "ABCDEFGH"], at=f"2026-09-{day} 10:00")
        desk.drop(csv(own, again if day == 15 else []), f"d_2026-09-{day}.csv")
    assert desk.outcomes() == ["loaded"] * 3 + [outcome]


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        (["000417", "000418", "100000"], ["417", "9418"], "lost_zeros"),
        (["000417", "000418", "000419", "X-1"], ["523", "X-1"], "lost_zeros"),
        (["000417", "000418", "000419"], ["100417", "000523"], "loaded"),
        (["099997", "099998", "099999"], ["100000", "100001"], "loaded"),
        (["0417", "0418", "523"], ["41", "524"], "loaded"),
        (["00534"], ["1751"], "loaded"),
        (["7", "8", "0"], ["9", "10"], "loaded"),
    ],
)
def test_keys_that_lose_their_zeros_do_not_become_new_ones(desk, dock, first, second, outcome):
    dock(UPSERT).drop(csv(rows(first)), f"d_{D}.csv")
    file = desk.drop(csv(rows(second, amount=2)), "d_2026-09-15.csv")
    assert file.problem.get("code", file.status) == outcome


def test_late_rows_that_share_their_line_numbers_are_no_overlap(desk, dock):
    dock(KEYED, DATED).drop(csv(rows(range(9), at=f"{D} 00:00")), f"d_{D}.csv")
    late, own = rows(range(3), "Late", at=f"{D} 00:00"), rows(range(3, 9), at="2026-09-15 00:00")
    assert desk.drop(csv(late, own), "d_2026-09-15.csv").status == "loaded"
