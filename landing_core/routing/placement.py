"""From a file's label to its slot, or to the reason why it has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from landing_core.decisions import UNDECIDED, Decisions, decisions_of
from landing_core.expectations.calendar import DAY
from landing_core.manifest.rules import Rule
from landing_core.outcomes import Reason, Status, Stop
from landing_core.patterns import matches
from landing_core.routing.business_dates import believable, business_date
from landing_core.routing.filenames import NameMatch
from landing_core.routing.label import Label
from landing_core.routing.matching import feeds_for, is_partner, is_singled_out, name_match, trial
from landing_core.settings import Settings
from landing_core.settings.feed import Feed
from landing_core.wording import listed


@dataclass(frozen=True)
class Placement:
    decisions: Decisions
    feed: str | None = None
    business_date: date | None = None
    part: str = ""
    status: Status = Status.LANDED
    reason: Reason | None = None
    message: str | None = None

    def stopped(self, stop: Stop) -> "Placement":
        return replace(self, status=stop.reason.status, reason=stop.reason, message=stop.message)

    def columns(self, settings: Settings) -> dict[str, object]:
        """As a file's row in the manifest has it."""
        stored = {} if self.decisions is UNDECIDED else self.decisions.stored()
        return vars(self) | {"decisions": stored, "settings_digest": settings.digest}


def place(settings: Settings, label: Label, rules: Sequence[Rule] = (), decided: Decisions = UNDECIDED) -> Placement:
    if Reason.UNFETCHED in label.sealed and decided.dismissed is None:  # there is nothing to route
        return Placement(decided).stopped(Stop(Reason.UNFETCHED, label.sealed[1]))
    feeds = feeds_for(settings, label)
    decisions = _with_rules(decided, rules, label, feeds[0].name if len(feeds) == 1 else None)
    if decisions.feed in settings.feeds:
        feeds = [settings.feeds[decisions.feed]]
        decisions = _with_rules(decisions, rules, label, decisions.feed)
    if len(feeds) == 1:
        placement = _in_feed(decisions.applied_to(feeds[0]), label, decisions)
    else:
        placement = _in_no_feed(settings, label, feeds, Placement(decisions, business_date=decisions.business_date))
    if decisions.dismissed is not None:
        return replace(placement, status=Status.DISMISSED, reason=None, message=decisions.dismissed)
    return placement


def speaks_to(rule: Rule, label: Label, feed: str | None) -> bool:
    return (
        rule.feed == feed
        and rule.source in (None, label.source)
        and rule.sender in (None, label.sender)
        and (rule.filename is None or matches(label.filename, [rule.filename]))
    )


def _with_rules(decided: Decisions, rules: Sequence[Rule], label: Label, feed: str | None) -> Decisions:
    for rule in reversed(rules):  # a person outranks a rule, and a newer rule an older
        if rule.id not in decided.rules and speaks_to(rule, label, feed):
            decided = decisions_of(rule.decisions | {"rules": [rule.id]}).then(decided)
    return decided


def _in_feed(feed: Feed, label: Label, decisions: Decisions) -> Placement:
    name = name_match(feed, label) or NameMatch()
    stops = []
    if label.doubt and Reason.UNVERIFIED_SENDER not in decisions.approved:
        stops.append(Stop(Reason.UNVERIFIED_SENDER, label.doubt))
    if label.sealed:
        stops.append(Stop(Reason(label.sealed[0]), label.sealed[1]))
    try:
        day = decisions.business_date or business_date(feed, label, name)
        if day and day not in (decisions.business_date, label.stated_date):
            believable(feed, day, label.received_at or label.arrived_at)
    except Stop as stop:
        if stop.reason == Reason.NO_DATE and decisions.days_after_arrival is not None:
            day = label.arrived_at.astimezone(feed.zone).date() + decisions.days_after_arrival * DAY
        else:
            day = None
            stops.append(stop.bare())
    asked = {slot.part for slot in label.answers if slot[:2] == (feed.name, day)}
    part = decisions.part or name.part or (asked.pop() if len(asked) == 1 else "")
    if not part and feed.expect and feed.expect.parts:
        stops.append(Stop(Reason.AMBIGUOUS, f"Its name does not say if it is {listed(feed.expect.parts, 'or')}."))
    placement = Placement(decisions, feed.name, day, part.replace("#", "_"))
    return placement.stopped(stops[0]) if stops else placement


def _in_no_feed(settings: Settings, label: Label, feeds: Sequence[Feed], placement: Placement) -> Placement:
    if feeds:
        names = listed(feed.name for feed in feeds)
        return placement.stopped(Stop(Reason.SEVERAL_FEEDS, f"It fits the feeds {names}. Say which it belongs to."))
    if label.by_mail and not is_partner(settings, label.sender) and not is_singled_out(settings, label):
        return replace(placement, status=Status.IGNORED)
    message = "No feed takes this file."
    trials = (trial(feed, label) for feed in settings.feeds.values())
    if nearest := min(trials, key=lambda one: (one.misses, one.name is None), default=None):
        message += f" The nearest is {nearest.feed.name}, but {nearest.explanation(label)}."
    if label.sealed:
        message += f" {label.sealed[1]}"
    return placement.stopped(Stop(Reason.NO_FEED, message))
