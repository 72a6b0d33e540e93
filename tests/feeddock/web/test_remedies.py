"""Every problem has a heading that is true of it, and a first remedy that can work."""

import ast
import io
import re
import zipfile
from html import unescape

import pytest

from feeddock.web.remedies import BY_CODE, BY_REASON, heading_of, remedies_for
from landing_core.base.errors import UsageError
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.manifest.files import File
from landing_core.review.actions import APPROVABLE, Approve, RollBack
from tests.harness import HEADER, ROOT, despatches, feed
from tests.landing_core.formats.pdf.drawing import pdf, picture
from tests.landing_core.formats.test_workbooks import xlsx

# Each reason's codes, by their first remedy. "sealed" marks those of a file that could not be got at.
FIRST = {
    "no_feed": {"assign": "no_feed", "dismiss": "share_ended"},
    "several_feeds": {"assign": "several_feeds"},
    "no_date": {"assign": "no_date"},
    "unverified_sender": {
        "approve": """unverified_sender failed failed_before_group garbled_results no_authserv_id no_results
            no_single_author not_a_forwarder not_signed other_server passed_on_by_list passed_on_by_rule
            sent_back""",
        "copy sealed": "link_host",
    },
    "locked": {
        "engineer sealed": "locked password pgp_key pgp_passphrase not_installed",
        "ask sealed": "encrypted_mail locked_ods",
    },
    "unfetched": {"copy sealed": "unfetched shared_link link_denied link_not_found"},
    "ambiguous": {
        "read_as": "date_order year_first name_date_order decimal_mark negative_side",
        "assign": "business_date part",
        "sheet": "sheet",
        "discard_edits": "edits",
        "engineer": """reader_failed reader_crashed reader_timed_out reader_out_of_memory records sql summary_sheet
            not_a_period""",
        "ask": """ambiguous mixed_date_order mixed_decimal_mark swapped_dates sheet_continues rows_above_header
            several_titles deletion scan stray_text stray_row first_page era no_line_ends""",
    },
    "conflict": {"approve": "conflict repeats_keys"},
    "revert": {"approve": "revert"},
    "stale_copy": {"approve": "stale_copy overlap before_parts", "dismiss": "mirror", "ask": "lost_zeros"},
    "wrong_date": {"dismiss": "wrong_date"},
    "closed": {"approve": "closed signed_off"},
    "row_count": {"approve": "row_count", "ask": "stray_date other_window copies"},
    "refused": {"engineer": "refused"},
    "unreadable": {
        "ask": """unreadable damaged malformed not_a_table wrong_format encoding entities repeated_field repeated_column
            mixed_delimiters second_header sign_in_page web_page not_a_statement reader_rejected sometimes_an_object""",
        "ask sealed": """packing_method pgp_no_mdc pgp_bad_signature link_invalid link_refused link_unencrypted
            link_to_folder""",
    },
    "truncated": {"ask": "truncated cut_off no_trailer says_incomplete one_page partial_mail missing_page wrong_count"},
    "empty": {"approve": "empty no_rows", "ask": "no_bytes no_header no_sheets", "ask sealed": "empty_archive"},
    "missing_column": {
        "map": "missing_column",
        "sheet": "no_such_sheet",
        "engineer": "cross_tab title section unnamed_column sheet_name record_types fixed_width nil no_such_records",
        "ask": "delimiter no_header no_title missing_sheet nothing_to_unpivot",
    },
    "bad_values": {
        "edit": "bad_values bad_rows",
        "ask": """wrong_total wrong_count wrong_balance missing_statement bad_trailer bad_title bad_unpivot_header
            ragged_array""",
    },
    "drift": {"approve": "drift"},
    "too_large": {
        "ask": "too_large size width cells scattered nesting pages",
        "ask sealed": "unpacking_limit too_many_links link_too_large",
    },
}  # fmt: skip
CASES = [
    (reason, code, *remedy.partition(" ")[::2])
    for reason, remedies in FIRST.items()
    for remedy, codes in remedies.items()
    for code in codes.split()
]
# The functions that take a code, and its place among their arguments.
TAKE_A_CODE = {
    "unverified": 0,
    "_unusable": 0,
    "ambiguous": 0,
    "too_large": 1,
    "refuse": 1,
    "_stray": 1,
    "_our_fault": 1,
}


def codes_in_the_source():
    paths = [*(ROOT / "landing_core").rglob("*.py"), ROOT / "collectors/feeddock_collectors/links.py"]
    for call in (
        node for path in paths for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)
    ):
        place = TAKE_A_CODE.get(getattr(call.func, "id", getattr(call.func, "attr", None)), len(call.args))
        for given in (*call.args[place : place + 1], *(one.value for one in call.keywords if one.arg == "code")):
            for text in (given.body, given.orelse) if isinstance(given, ast.IfExp) else [given]:
                if isinstance(text, ast.Constant):
                    yield text.value


def test_every_code_is_listed_here():
    listed, found = {code for _, code, *_ in CASES}, set(codes_in_the_source())
    assert len(found) > 70
    assert found - listed == set(), (
        "list it above, and in remedies.BY_CODE unless its reason's heading and remedies fit"
    )
    assert BY_CODE.keys() <= listed
    assert set(BY_REASON) == set(FIRST) == set(Reason)


def test_each_code_has_its_first_remedy_and_never_one_that_is_refused(site):
    party = '[counterparties.haulier]\ncontacts = ["ops@haulier.example"]'
    asked = site.configure(
        '[sources.drop]\nkind = "files"\nurl = "incoming"',
        party,
        feed('counterparty = "haulier"'),
        feed(name="alone", filename="x"),
    ).dock.settings
    for reason, code, remedy, sealed in CASES:
        problem = FileProblem(Reason(reason), "", code=code, params={"choices": ["One"], "bad": 1, "rows": 2}).stored()
        file = File(
            feed="despatches",
            status=Reason(reason).status,
            reason=reason,
            problem=problem,
            sealed=problem if sealed else {},
            size=1,
        )
        offered = remedies_for(asked, file, can_map=True)
        assert offered[0] == remedy, code
        assert "approve" not in offered or (reason in APPROVABLE and not sealed), code
        assert ("two ways" in heading_of(file)) == (
            remedy == "read_as" or (code.startswith("mixed_d") and reason == "ambiguous")
        ), code
        file.feed = "alone"
        assert remedies_for(asked, file, can_map=True)[0] in (
            (remedy,) if remedy != "ask" else ("copy", "engineer", "read_as", "sheet")
        ), code


ROWS = f"{HEADER}\nA,Leeds,3,10.50,2026-09-14\n"
LINES = [line.split(",") for line in ROWS.splitlines()]


def first_remedy(editor, file_id):
    """Give the page's heading, and its open remedy's title and fields."""
    page = editor.get(f"/files/{file_id}").text
    title, form = re.search(r'(?s)class="remedy" open><summary>(.*?)</summary>(.*?)</details>', page).groups()
    fields = dict(re.findall(r'<input type="\w+" name="(\w+)" value="([^"]+)"', form))
    for name, options in re.findall(r'(?s)<select name="(\w+)"(.*?)</select>', form):
        fields[name] = (re.findall(r'value="([^"]+)" selected', options) or re.findall(r'value="([^"]+)"', options))[0]
    return (
        unescape(re.search(r"<h2>(.*?)</h2>", page)[1]),
        title,
        {name: unescape(text) for name, text in fields.items()},
    )


@pytest.mark.parametrize(
    ("earlier", "content", "name", "title"),
    [
        (None, ROWS.replace("2026-09-14", "03/04/2025"), None, "Say how it is written"),
        (None, ROWS.replace("10.50", "10.50 CR"), None, "Say how it is written"),
        (None, ROWS, "despatch_08-09-2026.csv", "Say how it is written"),
        (None, ROWS.replace("depot", "depots"), None, "Map a renamed column"),
        (None, ROWS, "despach_2026-09-14.csv", "Assign a feed or date"),
        (None, f"{HEADER}\n", None, "Accept as a nil return"),
        (None, xlsx(LINES, LINES), None, "Choose the sheet"),
        (despatches("X", "Y"), ROWS, None, "Replace the current file"),
        (despatches("X", "Y"), ROWS, "despatch_south_2026-09-14.csv", "Add it to the current file"),
    ],
    ids=range(9),
)
def test_pressing_the_first_remedy_as_it_stands_loads_the_file(office, earlier, content, name, title):
    if earlier:
        office.receive(14, earlier, hour=18)
    file_id, editor = (
        office.receive(14, content if isinstance(content, bytes) else content.encode(), name),
        office.person("editor"),
    )
    _, found, fields = first_remedy(editor, file_id)
    assert found == title
    assert editor.post("/review/decide", data=fields).status_code == 303
    assert office.file(file_id).status == "loaded"


@pytest.mark.parametrize(
    ("failure", "code"), [("raise KeyError(1)", "reader_failed"), ("os._exit(9)", "reader_crashed")]
)
def test_a_scan_and_a_failed_reader_are_called_that_wherever_they_are_listed(office, failure, code):
    office.site.write("reader.py", f"import os\ndef read(file):\n    {failure}\n".encode())
    office.configure(feed('reader = "reader.py"', name="own", source="inbox", filename="own_*"))
    files = (
        office.receive(14, pdf([picture()]), "despatch_2026-09-14.pdf"),
        office.receive(14, b"x", "own_2026-09-14.csv"),
    )
    assert [first_remedy(office.person("editor"), one)[:2] for one in files] == [
        ("It is a scan, with no text to read", "Ask the sender"),
        ("We failed to read it", "Tell your engineer"),
    ]
    assert office.file(files[1]).problem["code"] == code
    for path in ("/", "/review"):
        text = office.person("editor").get(path).text.lower()
        assert [said in text for said in ("it is a scan", "we failed to read it", "two ways")] == [True, True, False]


def test_what_could_not_be_fetched_or_opened_is_replaced_by_an_upload(office):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as made:
        made.writestr("despatch_2026-09-14.csv", ROWS)
    file_id, editor = office.receive(14, archive.getvalue()[:-30], "despatch_2026-09-14.zip"), office.person("editor")
    assert "Upload the file itself" in editor.get(f"/files/{file_id}").text
    shown = editor.post(
        f"/files/{file_id}/correct", files={"file": ("despatch_2026-09-14.csv", ROWS)}, follow_redirects=True
    )
    assert "Loaded 1 row" in shown.text


def test_mapping_does_not_come_first_where_too_few_headings_are_spare(office):
    file_id = office.receive(14, b"consignment,site,despatched\nA,Leeds,2026-09-14\n")
    assert first_remedy(office.person("editor"), file_id)[:2] == ("A column is missing", "Ask the sender")


@pytest.mark.parametrize(("withdrawn", "other"), [("north", "south"), ("south", "north")])
def test_a_file_held_beside_one_that_is_then_withdrawn_never_replaces_another(office, withdrawn, other):
    def receive(region, hour, *keys):
        return office.receive(14, despatches(*keys), f"despatch_{region}_2026-09-14.csv", hour)

    ids = {"north": receive("north", 16, "A", "B"), "south": receive("south", 17, "X", "Y")}
    office.dock.decide(ids["south"], Approve(add=True))
    held, editor = receive(withdrawn, 18, "Z"), office.person("editor")
    assert first_remedy(editor, held)[1] == "Replace the current file"
    office.dock.decide(ids[withdrawn], RollBack())
    with pytest.raises(UsageError, match=f'would now replace "despatch_{other}'):
        office.dock.decide(held, Approve())
    assert "Compared with" not in editor.get(f"/files/{held}").text
    _, title, fields = first_remedy(editor, held)
    assert title == "Check it again"
    editor.post("/review/decide", data=fields)
    assert [office.file(one).status for one in (held, ids[other])] == ["loaded", "loaded"]


def test_a_held_file_may_replace_the_version_that_came_back_in_its_rivals_place(office):
    first = office.receive(14, despatches("A", "B"), hour=16)
    second = office.receive(14, despatches("A", "B", pallets=9), hour=17)
    held = office.receive(14, despatches("Z"), hour=18)
    office.dock.decide(second, RollBack())
    office.dock.decide(held, Approve())
    assert [office.file(one).status for one in (first, held)] == ["superseded", "loaded"]


def test_rows_that_differ_only_at_the_end_of_a_long_text_do_not_look_the_same(office):
    def ending(last):
        rows = [f"A,{'x' * 200}{end},3,1.00,2026-09-14" for end in ("", "", last)]
        return "\n".join([HEADER, *rows, ""]).encode()

    office.receive(14, ending("old"), hour=18)
    page = office.person("editor").get(f"/files/{office.receive(14, ending('new'))}/changes").text
    assert ["Removed" in page, "xold" in page, "xnew" in page] == [True] * 3
