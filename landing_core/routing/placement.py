"""From a file's envelope to its slot, or to the reason why it has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any

from landing_core.base.content import checksum
from landing_core.base.globs import matches
from landing_core.base.outcomes import Reason, Status
from landing_core.base.problems import FileProblem
from landing_core.base.slots import is_within, joined_part
from landing_core.base.wording import listed, storable
from landing_core.calendar import DAY, expected_parts
from landing_core.decisions import UNDECIDED, Decisions, decisions_of
from landing_core.routing.business_dates import believable, business_date, would_freeze
from landing_core.routing.envelope import NIL_MAIL, Envelope
from landing_core.routing.matching import (
    can_share,
    fitting_feeds,
    is_partner,
    is_singled_out,
    name_match,
    own_feeds,
    trial,
)
from landing_core.settings import Settings
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import NameMatch, split_time
from landing_core.settings.pgp_keys import fingerprints

if TYPE_CHECKING:
    from landing_core.manifest.rules import Rule

_LONGEST_ID = 80  # characters

_NOT_SIGNED = FileProblem(
    Reason.UNVERIFIED_SENDER,
    "It does not bear the partner's PGP signature, so it may be forged.",
    code="not_signed",
    partner="Please sign it with the key that you gave us.",
    clerk="Load it only once you know who sent it.",
    engineer="If the partner has a new or renewed key, put that in `pgp_signer`.",
)


@dataclass(frozen=True)
class Placement:
    decisions: Decisions
    feed: str | None = None
    business_date: date | None = None
    part: str = ""
    status: Status = Status.LANDED
    problem: FileProblem | None = None
    settings_digest: str = ""  # of the settings that placed it
    share: str = ""  # see `File.share`
    shared_with: Sequence[str] = ()  # the other feeds that take a part of the file

    @property
    def reason(self) -> Reason | None:
        return self.problem.reason if self.problem else None

    @property
    def message(self) -> str | None:
        return self.problem.message if self.problem else self.decisions.dismissed

    def stopped(self, problem: FileProblem) -> "Placement":
        return replace(self, status=problem.reason.status, problem=problem)

    def columns(self) -> dict[str, Any]:
        """Give those of a file that has just been routed."""
        return standing(self.status, self.message, self.problem) | {
            "feed": self.feed,
            "share": self.share,
            "business_date": self.business_date,
            "part": self.part,
            "decisions": self.decisions.stored() if self.decisions.model_fields_set else {},
            "settings_digest": self.settings_digest,
        }


def standing(status: Status, message: str | None, problem: FileProblem | None = None) -> dict[str, Any]:
    """Give the columns that say where a file stands, and why."""
    return {
        "status": status,
        "message": message and storable(message),
        "reason": problem.reason if problem else None,
        "problem": problem.stored() if problem else {},
    }


def place(
    settings: Settings, envelope: Envelope, rules: Sequence["Rule"] = (), decided: Decisions = UNDECIDED
) -> Placement:
    if envelope.sealed and envelope.sealed.reason == Reason.UNFETCHED and decided.dismissed is None:
        return Placement(decided, settings_digest=settings.digest).stopped(envelope.sealed)  # nothing to route
    fitting = fitting_feeds(settings, envelope)
    feeds = own_feeds(fitting, envelope)
    share = envelope.share
    others: Sequence[str] = ()
    if feeds and not decided.feed and can_share(fitting):
        share, others = feeds[0].name, [feed.name for feed in fitting if feed is not feeds[0]]
    decisions = _with_rules(decided, rules, envelope, feeds[0].name if len(feeds) == 1 else None)
    if decisions.feed in settings.feeds:
        feeds = [settings.feeds[decisions.feed]]
        decisions = _with_rules(decisions, rules, envelope, decisions.feed)
    if len(feeds) == 1:
        placement = _in_feed(decisions.applied_to(feeds[0]), envelope, decisions)
    else:
        placement = _in_no_feed(settings, envelope, feeds, Placement(decisions, business_date=decisions.business_date))
    if decisions.dismissed is not None:
        placement = replace(placement, status=Status.DISMISSED, problem=None)
    return replace(placement, settings_digest=settings.digest, share=share, shared_with=others)


def speaks_to(rule: "Rule", envelope: Envelope, feed: str | None) -> bool:
    return (
        rule.feed == feed
        and rule.source in (None, envelope.source)
        and rule.sender in (None, envelope.sender)
        and (rule.filename is None or matches(envelope.filename, [rule.filename]))
    )


def _with_rules(decided: Decisions, rules: Sequence["Rule"], envelope: Envelope, feed: str | None) -> Decisions:
    for rule in reversed(rules):  # a person outranks a rule, and a newer rule an older
        if rule.id not in decided.rules and speaks_to(rule, envelope, feed):
            decided = decisions_of(rule.decisions | {"rules": [rule.id]}).then(decided)
    return decided


def _in_feed(feed: Feed, envelope: Envelope, decisions: Decisions) -> Placement:
    name = name_match(feed, envelope) or NameMatch()
    stops = []
    if envelope.doubt and Reason.UNVERIFIED_SENDER not in decisions.approved:
        stops.append(envelope.doubt)
    if envelope.sealed:
        stops.append(envelope.sealed)
    lacks_signature = feed.pgp_signer and fingerprints(feed.pgp_signer).isdisjoint(envelope.signed_by)
    if lacks_signature and Reason.UNVERIFIED_SENDER not in decisions.approved:
        stops.append(_NOT_SIGNED)
    try:
        day = decisions.business_date or business_date(feed, envelope, name)
        came_at = envelope.received_at or envelope.arrived_at
        if day and day != envelope.stated_date and (day != decisions.business_date or would_freeze(feed, day, came_at)):
            believable(feed, day, came_at)
    except FileProblem as stop:
        if stop.reason == Reason.NO_DATE and decisions.days_after_arrival is not None:
            day = envelope.arrived_at.astimezone(feed.zone).date() + decisions.days_after_arrival * DAY
        else:
            day = None
            stops.append(stop.bare())
    part, problem = _part(feed, envelope, name, decisions, day)
    stops += [problem] if problem else []
    placement = Placement(decisions, feed.name, day, part.replace("#", "_"))
    return placement.stopped(stops[0]) if stops else placement


def _part(
    feed: Feed, envelope: Envelope, name: NameMatch, decisions: Decisions, day: date | None
) -> tuple[str, FileProblem | None]:
    """Name a file's part: its account, `{part}`, document and time of day, in that order. Say if one is lacking."""
    asked = {slot.part for slot in envelope.answers if slot[:2] == (feed.name, day)}
    named = joined_part(feed.part_of(envelope.source, envelope.account), name.part)
    part, time = decisions.part or named or ("" if name.time or len(asked) != 1 else asked.pop()), name.time
    if feed.is_timed and part != named:
        part, given = split_time(part)
        part, time = part or named, given or time
    fact = None
    is_of_no_account = feed.source_parts and not any(is_within(part, one) for one in feed.source_parts)
    is_in_its_rows = feed.part_column and NIL_MAIL not in envelope.path
    if feed.parts and not decisions.part and (is_of_no_account or not (part or is_in_its_rows)):
        fact = f"Its name does not say if it is {listed(feed.parts, 'or')}."
    elif feed.has_intervals and not time:
        fact = "Its name does not say which time of day it is for."
    if envelope.document and not f":{part}".endswith(f":{(document := short_part(envelope.document))}"):
        part = joined_part(part, document)
    return ":".join(filter(None, (part, time))), which_part(feed, fact) if fact else None


def which_part(feed: Feed, fact: str) -> FileProblem:
    return FileProblem(Reason.AMBIGUOUS, fact, code="part", params={"parts": expected_parts(feed)})


def short_part(document: str) -> str:
    """Shorten an id, which may be a whole address, to what a destination can index."""
    if len(document) > _LONGEST_ID:
        document = f"{document[: _LONGEST_ID - 13]}~{checksum(document.encode())[:12]}"
    return joined_part(document)


def _in_no_feed(settings: Settings, envelope: Envelope, feeds: Sequence[Feed], placement: Placement) -> Placement:
    if feeds:
        names = [feed.name for feed in feeds]
        fact, clerk = f"It fits the feeds {listed(names)}.", "Say which it belongs to."
        return placement.stopped(FileProblem(Reason.SEVERAL_FEEDS, fact, params={"feeds": names}, clerk=clerk))
    if envelope.by_mail and not is_partner(settings, envelope.sender) and not is_singled_out(settings, envelope):
        return replace(placement, status=Status.IGNORED)
    if envelope.sealed and envelope.sealed.params.get("hides_names"):  # so no feed could have known it
        return placement.stopped(envelope.doubt or envelope.sealed)
    if envelope.share:
        fact, clerk = (
            f"The feed {envelope.share} no longer takes its part of this file.",
            "Dismiss it if that is meant.",
        )
        return placement.stopped(FileProblem(Reason.NO_FEED, fact, code="share_ended", clerk=clerk))
    problem = FileProblem(Reason.NO_FEED, "No feed takes this file.")
    trials = (trial(feed, envelope) for feed in settings.feeds.values())
    if nearest := min(trials, key=lambda one: (one.misses, one.name is None), default=None):
        problem.clerk = f"The nearest is {nearest.feed.name}, but {nearest.explanation(envelope)}."
        if not nearest.misses:
            problem.clerk = (
                f"Say which it belongs to: {nearest.feed.name} takes any name, but only from its own source."
            )
        problem.params = {"nearest": nearest.feed.name}
    if envelope.sealed:
        problem.clerk = f"{problem.clerk} {envelope.sealed.for_clerk}".strip()
        problem.engineer = envelope.sealed.engineer
    return placement.stopped(problem)
