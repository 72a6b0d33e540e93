"""Seeded reports with totals in many styles, and flat tables that could be mistaken for them."""

from itertools import count

COLUMNS = {"customer": "text", "item": "text", "qty": "integer", "amount": "decimal(12,2)"}
NAMES = ("Acme Ltd", "Bolt plc", "Crane & Co", "Delta", "Eagle Inc", "Fir", "Gale Bros", "Holt", "Iris", "Jay")
GOODS = ("Pens", "Ink", "Tape", "Nuts", "Oil", "A4", "Saw", "Axe", "Glue", "Rope", "M8", "Wax")
MARKS = ("", "NULL", "-", "(blank)", "Total", "Subtotal", "All", "{count} items", "{name} Total", "Total {name}")


def written(lines):
    return "customer,item,qty,amount\n" + "".join(f"{a},{b},{qty},{cents / 100:.2f}\n" for a, b, qty, cents in lines)


def report(random):
    """Give a file, its number of real rows, and a name for its style."""
    mark, is_above, has_ids = random.choice(MARKS), random.random() < 0.5, random.random() < 0.6
    longest, is_round, ids = random.choice([1, 2, 4, 4, 12]), random.random() < 0.2, count(101)
    lines, real = [], []
    for name in NAMES[: random.choice([1, 2, 3, 3, 5, 10])]:
        rows = []
        for good in random.sample(GOODS, random.randint(1, longest)):
            cents = 500 * random.randint(1, 40) if is_round else random.randint(100, 99_999)
            sign = -1 if random.random() < 0.05 else 1
            rows.append((name, f"INV-{next(ids)}" if has_ids else good, sign * random.randint(1, 40), sign * cents))
        label = mark.format(name=name, count=len(rows))
        total = (*((label, "") if "name" in mark else (name, label)), *sums(rows))
        lines += [total, *rows] if is_above else [*rows, total]
        real += rows
    if grand := random.choice([None, ("Grand Total", ""), (mark, mark) if mark in MARKS[:2] else ("Total", "")]):
        lines.append((*grand, *sums(real)))
    return written(lines), len(real), f"{mark or 'empty'} {'above' if is_above else 'below'}"


def sums(rows):
    return sum(row[2] for row in rows), sum(row[3] for row in rows)


def flat(random):
    """Give a file with small integers, repeated amounts and sparse columns, and its number of rows."""
    gap, share = random.choice(["", "", "-", "NULL", "All", "2 pack", "Misc"]), random.choice([0.02, 0.1, 0.3, 0.6])
    prices = random.choice(
        [[1299], [500, 1000, 1500, 2500], [999, 1999, 2998], range(100, 2000, 100), range(1, 50_000)]
    )
    most, has_ids, is_priced = random.choice([1, 2, 3, 9]), random.random() < 0.6, random.random() < 0.5
    names = random.choices(NAMES[: random.choice([1, 3, 10])], k=random.choice([3, 4, 6, 10, 30, 200]))
    lines = []
    for nth, name in enumerate(sorted(names) if random.random() < 0.7 else names):
        item = gap if random.random() < share else f"INV-{101 + nth}" if has_ids else random.choice(GOODS)
        qty = random.randint(1, most)
        lines.append((name, item, qty, random.choice(prices) * (qty if is_priced else 1)))
    return written(lines), len(lines)
