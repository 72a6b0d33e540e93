"""A partner's reply: what it pauses, what it does not, and how it is settled."""

import json

import pytest

from landing_core.base.slots import Slot
from landing_core.base.staleness import Stale
from landing_core.chasing import check as checking
from landing_core.chasing import outbox
from landing_core.custody.retention import prune
from landing_core.expectations import waivers
from landing_core.expectations.board import board
from landing_core.expectations.conversations import conversations_of
from landing_core.expectations.dates import readiness
from landing_core.expectations.scorecard import scorecards
from tests import harness
from tests.landing_core.chasing.clocked_site import (
    LADDER,
    MANAGER,
    MONDAY,
    NIGHTLY,
    OPS,
    TUESDAY,
    at,
)

ONCE = f"{NIGHTLY}, until = 2026-09-14"
SLOT = Slot("despatches", MONDAY)
HOURLY = {
    "expect": 'window = "13:00-18:00", every = "1h", until = 2026-09-14',
    "filename": "despatch_{date}_{time}.csv",
}


@pytest.fixture
def chased(desk):
    desk.open(party=LADDER, expect=ONCE).chase("15 07:00")
    return desk


def talk(desk, day=MONDAY):
    (one,) = conversations_of(desk.dock, "despatches", day)
    return one


def test_a_reply_is_shown_in_their_words_and_pauses_the_ladder_but_not_for_ever(chased):
    chased.reply("15 08:00")
    chased.chase("15 11:01")  # which polls before it escalates, and so finds the reply
    assert (talk(chased).answer.text, talk(chased).answer.author) == ("There were no despatches that day.", OPS)
    assert (talk(chased).paused_until, chased.states()) == (at("18 08:00"), ["missing"])
    assert "paused until Fri 2026-09-18 08:00" in chased.told()[-1]
    assert "no despatches" not in chased.told()[-1]
    chased.reply("17 08:00", "Still looking.")
    chased.run("18 07:59")
    assert (chased.smtp.to(MANAGER), talk(chased).answer.text) == ([], "Still looking.")
    for when in ("18 08:01", "18 09:00"):
        chased.chase(when)
    assert len(chased.smtp.to(MANAGER)) == 1
    assert sum("2026-09-14 is still missing" in text for text in chased.told()) == 1
    assert [getattr(one, "rung", "reply") for one in talk(chased).entries] == [0, "reply", "reply", 1]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ({"sender": "jo@haulier.example"}, "answer"),
        ({"subject": "About Monday"}, "answer"),
        ({"Auto_Submitted": "auto-replied"}, "automatic"),
        ({"Auto_Submitted": "auto-generated"}, "automatic"),
        ({"subject": "Out of office: Missing file"}, "automatic"),
        ({"verified": False}, "unverified"),
        ({"sender": "sam@acme.example"}, "outsider"),
        ({"sender": "ops@haulier-mail.example"}, "outsider"),
    ],
)
def test_only_a_verified_person_of_theirs_pauses_it(chased, reply, kind):
    chased.reply("15 08:00", **reply)
    chased.chase("15 11:01")
    assert [one.kind for one in talk(chased).entries[1:2]] == [kind]
    assert (len(chased.smtp.to(MANAGER)), bool(talk(chased).answer)) == ((0, True) if kind == "answer" else (1, False))


def test_a_reply_that_a_colleague_forwards_is_the_partners(chased):
    subject = f"RE: {chased.smtp.to(OPS)[0]['Subject']}"
    text = f"From: {OPS}\nSent: Tuesday\nTo: sam@acme.example\nSubject: {subject}\n\nNothing on Monday."
    chased.send("15 08:00", None, sender="sam@acme.example", subject=f"FW: {subject}", text=text)
    chased.chase("15 11:01")
    assert (talk(chased).answer.author, chased.smtp.to(MANAGER)) == (OPS, [])


def test_a_reply_that_lands_while_a_check_is_under_way_is_not_missed(chased, monkeypatch):
    snapshot = checking.Snapshot

    def after_a_poll(*args):
        monkeypatch.undo()
        chased.look(chased.dock, ["inbox"])
        return snapshot(*args)

    chased.reply("15 11:00:30")
    chased.site.now = at("15 11:01")
    monkeypatch.setattr(checking, "Snapshot", after_a_poll)
    checking.check(chased.dock, poll=None)
    assert (chased.smtp.to(MANAGER), talk(chased).paused_until) == ([], at("18 11:00:30"))


def test_the_mailbox_for_replies_is_polled_before_a_drops_file_is_escalated(desk):
    desk.open(harness.DROP, source="drop", party=LADDER, expect=ONCE).chase("15 07:00")
    desk.reply("15 08:00")
    assert desk.chase("15 11:01").polled == ["drop", "inbox"]
    assert desk.smtp.to(MANAGER) == []


def test_an_escalation_that_waited_for_that_mailbox_does_not_go_on_an_old_poll_of_the_drop(desk):
    desk.open(harness.DROP, source="drop", party=LADDER, expect=ONCE).chase("15 07:00")
    desk.mailbox.is_down = True
    desk.chase("15 11:01")
    desk.mailbox.is_down = False
    desk.site.drop("despatch_2026-09-14.csv", harness.despatches("A"))
    desk.chase("15 12:00")
    assert (desk.states(), desk.smtp.to(MANAGER)) == (["met_late"], [])


def test_a_reply_withdraws_a_drafted_escalation_and_stops_its_sending(desk):
    desk.open(party=LADDER, chase="draft", expect=ONCE).chase("15 07:00")
    desk.release(desk.letters()[0])
    desk.chase("15 11:01")
    desk.reply("15 11:30")
    desk.site.now = at("15 12:00")
    with pytest.raises(Stale, match="withdrawn"):
        desk.release(desk.letters("draft")[0])
    assert desk.smtp.to(MANAGER) == []


def test_a_reply_with_one_of_two_files_is_about_the_other(desk):
    desk.open(party=f'{LADDER}\nreply_pause = "1d"').chase("16 07:00")
    desk.reply("16 08:00", "Nothing on Tuesday.", files={"despatch_2026-09-14.csv": harness.despatches("A")})
    desk.run("16 12:00")
    found = talk(desk, TUESDAY)
    assert (found.dates, list(found.waiting_slots)) == ([MONDAY, TUESDAY], [Slot("despatches", TUESDAY)])
    assert (found.paused_until, desk.smtp.to(MANAGER)) == (at("17 08:00"), [])


def test_a_reply_about_one_hour_holds_for_the_rest_of_its_gap(desk):
    desk.open(party=LADDER, **HOURLY).run("14 13:16")
    desk.reply("14 13:30", "The scanners are off today.")
    desk.run("14 19:00")
    assert (len(desk.smtp.to(OPS)), desk.smtp.to(MANAGER)) == (1, [])
    slots = list(talk(desk).waiting_slots)
    said = waivers.settle(desk.dock, slots, nil=True, actor="sam", version=talk(desk).version)
    assert "2026-09-14 (13:00 to 17:00)" in said
    assert (desk.states(), len(talk(desk).settlements)) == (["met_late"] * 5, 1)


def test_a_nil_return_meets_the_date_is_ready_calls_the_webhook_and_is_undone(desk):
    desk.open(party=LADDER, expect=ONCE, top='webhook = "http://hooks.example/"').chase("15 07:00")
    desk.reply("15 08:00")
    desk.run("15 08:01")
    waivers.settle(desk.dock, [SLOT], nil=True, actor="sam", version=talk(desk).version)
    assert (desk.states(), readiness(desk.dock, "despatches", MONDAY).is_ready) == (["met_late"], True)
    assert "despatches" not in desk.entries()[0].note  # of their words: viewers read it
    assert (scorecards(desk.dock)[0].total.late, board(desk.dock).counts) == (1, {"fine": 1})
    waivers.take_back(desk.dock, [SLOT], actor="sam", version=waivers.waivers_version(talk(desk).waivers.items()))
    assert (desk.states(), readiness(desk.dock, "despatches", MONDAY).is_ready) == (["missing"], False)
    with desk.dock.manifest.write() as session:
        checking.events.follow_loads(session, desk.dock.settings, desk.dock.now())
    calls = [json.loads(one.body) for one in reversed(outbox.messages(desk.dock)) if one.kind == "webhook"]
    assert [(one["event"], one["business_date"]) for one in calls] == [
        ("nil_return", "2026-09-14"),
        ("nil_return_undone", "2026-09-14"),
    ]


def test_a_file_that_comes_after_a_nil_return_loads(chased):
    waivers.waive(chased.dock, "despatches", MONDAY, reason="Nothing", actor="sam", nil=True)
    chased.run("15 12:00")
    assert ("is a nil return" in chased.told()[-1], chased.smtp.to(MANAGER)) == (True, [])
    chased.send("15 13:00")
    chased.run("15 13:01")
    assert ([file.status for file in chased.dock.files()], chased.entries()[0].is_nil_return) == (["loaded"], False)


def test_a_date_with_parts_is_ready_once_each_is_loaded_or_nil(desk):
    desk.open(expect=f'{ONCE}, parts = ["north", "south"]', filename="despatch_{part}_{date}.csv").run("15 07:00")
    waivers.waive(desk.dock, "despatches", MONDAY, part="north", reason="Nothing", actor="sam", nil=True)
    assert readiness(desk.dock, "despatches", MONDAY).message.endswith("south is missing.")
    desk.send("15 08:00", "despatch_south_2026-09-14.csv")
    desk.run("15 08:01")
    assert readiness(desk.dock, "despatches", MONDAY).is_ready


@pytest.mark.parametrize("meanwhile", ["file", "reply", "colleague"])
def test_nothing_is_settled_on_facts_that_have_changed(chased, meanwhile):
    chased.reply("15 08:00")
    chased.run("15 08:01")
    shown = talk(chased).version
    if meanwhile == "file":
        chased.send("15 08:10")
    elif meanwhile == "reply":
        chased.reply("15 08:10", "Sorry, there were two after all.")
    else:
        waivers.waive(chased.dock, "despatches", MONDAY, reason="Strike", actor="kim")
    chased.run("15 08:11")
    with pytest.raises(Stale):
        waivers.settle(chased.dock, [SLOT], nil=True, actor="sam", version=shown)
    assert not chased.entries()[0].is_nil_return


def test_a_reply_to_a_rejection_notice_is_in_its_conversation(desk):
    desk.open(expect=None).send("14 23:00", content=harness.despatches("A", pallets="many"))
    desk.run("14 23:01")
    desk.reply("15 08:00", "It should be 3.")
    desk.run("15 08:01")
    found = board(desk.dock).rows[0].conversation
    assert (found.needs_person, found.headline.text, found.waiting) == (True, "It should be 3.", [])


def test_a_reply_to_a_draft_that_was_copied_into_somebodys_own_mail_counts(desk):
    desk.open(chase="draft", outgoing=False, expect=ONCE).chase("15 07:00")
    desk.send("15 08:00", None, subject=f"RE: {desk.letters()[0].subject}", text="None that day.")
    desk.run("15 08:01")
    assert (talk(desk).answer.text, list(talk(desk).waiting_slots)) == ("None that day.", [SLOT])


def test_a_replys_words_are_pruned_with_its_mail(desk):
    desk.open(top='retain = "30d"', expect=ONCE).chase("15 07:00")
    desk.reply("15 08:00")
    desk.run("15 08:01")
    desk.site.now = at("2026-12-01T12:00")
    prune(desk.dock, "sam")
    assert (talk(desk).answer.author, talk(desk).answer.text) == (OPS, None)


def test_a_conversation_follows_a_renamed_feed_on_postgresql(desk, postgres_url):
    top = f'manifest = "{postgres_url}"'
    desk.open(top=top, party=LADDER, expect=ONCE).chase("15 07:00")
    desk.reply("15 08:00", "None\0 that day.")
    desk.run("15 08:01")
    desk.configure(top=top, party=LADDER, expect=ONCE, name="loads", feed='renamed_from = "despatches"').run("15 12:00")
    (row,) = board(desk.dock).rows
    assert (row.conversation.answer.text, row.contacted, desk.smtp.to(MANAGER)) == ("None\ufffd that day.", [OPS], [])
    waivers.settle(desk.dock, [Slot("loads", MONDAY)], nil=True, actor="sam", version=row.conversation.version)
    assert scorecards(desk.dock)[0].total.late == 1
