"""Three partners, whose feeds load in every way, and the record of what they sent."""

from collections import Counter
from datetime import date, timedelta

from landing_core.base.content import checksum
from tests.harness import HEADER, feed, mail

FIRST_DAY = date(2015, 1, 1)
LOADS = {
    "by_date": "",
    "append": 'load = "append"',
    "upsert": 'load = "upsert"\nkey = ["consignment"]',
    "replace": 'load = "replace"\nreplace_by = "despatched"',
    "snapshot": 'load = "snapshot"',
}
FEEDS = {f"{source}_{load}": (source, load) for source in ("inbox", "drop") for load in LOADS}
FEEDS["despatch"] = ("regulator", "by_date")


class Partners:
    def __init__(self, rng, site, mailbox):
        self.rng, self.site, self.mailbox = rng, site, mailbox
        self.published = {}  # on the portal, by date
        self.sent = Counter()  # feed, checksum
        self.tables = {}  # as each must end: {consignment: (pallets, despatched)}
        self._days = Counter()
        self._counts = {}  # of rows, by feed and date

    @staticmethod
    def settings():
        return "\n".join(
            feed(f'rows = "any"\n{LOADS[load]}', name, source, f"{name}_*") for name, (source, load) in FEEDS.items()
        )

    def send_mail(self):
        name = f"inbox_{self.rng.choice([*LOADS])}"
        day, files = self._a_day(name, self.rng.choice([[1], [1], [1, 2], [1, 1]]))
        self.mailbox.deliver([mail({f"{name}_{day}{'_corrected' * (one != files[0])}.csv": one}) for one in files])

    def drop_file(self):
        name = f"drop_{self.rng.choice([*LOADS])}"
        day, files = self._a_day(name, self.rng.choice([[1], [1, 2]]))
        for number, content in enumerate(files):
            upload = self.site.write("upload", content)
            upload.rename(self.site.folder / "incoming" / f"{name}_{day}_v{number}.csv")

    def publish(self):
        day, [content] = self._a_day("despatch", [1])
        self.published[day] = (f"despatch_{day}.csv", content)

    def _a_day(self, name, versions):
        """Equal versions are a resend, and different ones a correction."""
        load, number = FEEDS[name][1], self._days[name]
        self._days[name] += 1
        day, count = FIRST_DAY + timedelta(number), int(self.rng.lognormvariate(4, 1.5)) + 1
        dates = [day - timedelta(back) for back in range(3 if load == "replace" else 1)]
        counts = [self._counts.setdefault((name, on), count) for on in dates]
        counts = [one - back * (one // 6) for back, one in enumerate(counts)]  # a window withdraws some older rows
        keys = {f"{on}/{row}": on for on, one in zip(dates, counts, strict=True) for row in range(one)}
        if load == "upsert":
            keys = {f"C{row}": day for row in self.rng.sample(range(2 * count), count)}
        issues = [{key: (2 * number + version, on) for key, on in keys.items()} for version in versions]
        files = [_csv(rows) for rows in issues]
        self.sent.update((name, checksum(content)) for content in files)
        before = {} if load == "snapshot" else self.tables.get(name, {})
        self.tables[name] = {key: row for key, row in before.items() if row[1] not in dates} | issues[-1]
        return day, files


def _csv(rows):
    return "\n".join(
        [HEADER, *(f"{key},Leeds,{pallets},10.50,{on}" for key, (pallets, on) in rows.items()), ""]
    ).encode()
