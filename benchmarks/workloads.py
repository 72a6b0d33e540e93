"""Seeded benchmark inputs: a functional mailbox's backlog and despatch files."""

import base64
import csv
import hashlib
import io
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from tests import harness

HEADER = f"{harness.HEADER},customer,postcode,note\r\n"
COLUMNS = harness.COLUMNS + 'customer = "text"\npostcode = "text"\nnote = "text"\n'
DEPOTS = ["Leeds", "Crewe", "Ayr", "Derby", "Poole", "Lübeck", "Gent", "Cork"]
NOTES = ["", "", "", "fragile", '"tail lift, call first"', "chilled"]
FIRST_DAY = date(2021, 1, 1)


def despatch_csv(rng: random.Random, rows: int, day: date) -> bytes:
    draw, pick = rng.randrange, rng.choice
    lines = (
        f"{draw(10**10):010d},{pick(DEPOTS)},{draw(1, 27)},{draw(900_000) / 100:.2f},{day},"
        f"Customer {draw(5000)},LS{draw(1, 30)} {draw(10)}AB,{pick(NOTES)}\r\n"
        for _ in range(rows)
    )
    return (HEADER + "".join(lines)).encode()


@dataclass(frozen=True)
class Mail:
    raw: bytes
    sha256: str | None  # of its data file; None for a mail that carries none


def _part(headers: str, body: bytes) -> bytes:
    encoded = base64.encodebytes(body).replace(b"\n", b"\r\n")
    return f"--b\r\n{headers}\r\nContent-Transfer-Encoding: base64\r\n\r\n".encode() + encoded


def mail(number: int, day: date, payload: bytes | None, logo: bytes = b"") -> Mail:
    head = (
        "Received: from out.haulier.example by mx.acme.example with ESMTPS\r\n"
        * 4
        + "Authentication-Results: mx.acme.example; spf=pass smtp.mailfrom=haulier.example;\r\n"
        " dkim=pass header.d=haulier.example; dmarc=pass header.from=haulier.example\r\n"
        "From: Haulier Ops <ops@haulier.example>\r\nTo: feeds@acme.example\r\n"
        f"Subject: Despatches {day}\r\nDate: {day:%a, %d %b %Y} 22:10:00 +0000\r\n"
        f"Message-ID: <{number}@haulier.example>\r\nMIME-Version: 1.0\r\n"
        'Content-Type: multipart/mixed; boundary="b"\r\n\r\n'
    )
    html = b'<p>Today\'s despatches.</p><img src="cid:logo">' + b"<p>Terms apply.</p>" * 200
    parts = [_part("Content-Type: text/html; charset=utf-8", html)]
    if logo:
        parts.append(
            _part(
                'Content-Type: image/png; name="image001.png"\r\nContent-ID: <logo>\r\n'
                'Content-Disposition: inline; filename="image001.png"',
                logo,
            )
        )
    if payload is not None:
        parts.append(
            _part(f'Content-Type: text/csv\r\nContent-Disposition: attachment; filename="despatch_{day}.csv"', payload)
        )
    digest = None if payload is None else hashlib.sha256(payload).hexdigest()
    return Mail(head.encode() + b"".join(parts) + b"--b--\r\n", digest)


def backlog(count: int, seed: int) -> Iterator[Mail]:
    """One mail a day; 15% carry no file; files are log-normal, median 50 kB, at most 10 MB."""
    rng = random.Random(seed)
    logo = b"\x89PNG\r\n\x1a\n" + rng.randbytes(12_000)
    stock = despatch_csv(rng, 150_000, FIRST_DAY).splitlines(keepends=True)[1:]
    for number in range(count):
        day = FIRST_DAY + timedelta(days=number)
        payload = None
        if rng.random() > 0.15:
            rows = min(len(stock), int(rng.lognormvariate(6.6, 1.5)))
            start = rng.randrange(len(stock) - rows + 1)
            payload = despatch_csv(rng, 2, day) + b"".join(stock[start : start + rows])
        yield mail(number, day, payload, logo if rng.random() < 0.6 else b"")


def small_mails(count: int, seed: int, more_headers: int) -> Iterator[Mail]:
    """Ten rows each. Exchange adds about sixty more headers."""
    rng = random.Random(seed)
    for number in range(count):
        day = FIRST_DAY + timedelta(days=number % 2000)
        plain = mail(number, day, despatch_csv(rng, 10, day))
        stamps = "".join(
            f"X-Relay-{n}: {rng.randbytes(rng.choice([8, 20, 60])).hex()}\r\n" for n in range(more_headers)
        )
        yield Mail(stamps.encode() + plain.raw, plain.sha256)


def _despatch_frame(rng: random.Random, rows: int, day: date) -> pl.DataFrame:
    return pl.read_csv(despatch_csv(rng, rows, day), schema_overrides={"consignment": pl.String}, try_parse_dates=True)


def despatch_xlsx(rng: random.Random, rows: int, day: date) -> bytes:
    _despatch_frame(rng, rows, day).write_excel(book := io.BytesIO())
    return book.getvalue()


def despatch_json(rng: random.Random, rows: int, day: date) -> bytes:
    return _despatch_frame(rng, rows, day).write_json().encode()


def despatch_pdf(rng: random.Random, rows: int, day: date) -> bytes:
    """A ruled table of 36 rows to a page, each with the header."""
    from reportlab.platypus import SimpleDocTemplate, Table

    header, *lines = csv.reader(despatch_csv(rng, rows, day).decode().splitlines())
    style = [("GRID", (0, 0), (-1, -1), 0.4, "grey"), ("FONTSIZE", (0, 0), (-1, -1), 7)]
    pages = [Table([header, *lines[start : start + 36]], style=style, splitByRow=0) for start in range(0, rows, 36)]
    SimpleDocTemplate(document := io.BytesIO()).build(pages)
    return document.getvalue()
