"""Keep a manifest and store of today's format in tests/releases, for every later release to open."""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from landing_core.manifest import schema

ARCHIVE = Path(__file__).parents[1] / f"tests/releases/{schema.HEAD}.tar.xz"


def feeddock(folder: Path, *args: object) -> str:
    command = [sys.executable, "-m", "feeddock", *map(str, args)]
    environment = os.environ | {"LOGNAME": "sample-clerk"}
    return subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uname = member.gname = ""
    return member


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    feeddock(folder, "demo", "--once", "--dir", ".")
    [renamed] = [
        file for file in json.loads(feeddock(folder, "review", "--json")) if file["reason"] == "missing_column"
    ]
    feeddock(folder, "review", "map", renamed["id"], "--header", "net_charge", "--column", "charge", "--always")
    feeddock(folder, "hold", "despatches", "--reason", "A sample hold")
    feeddock(folder, "token", "create", "sample", "--role", "viewer")

    with closing(sqlite3.connect(folder / "data/manifest.db")) as manifest:
        rows = {
            table: manifest.execute(f"select count(*) from {table}").fetchone()[0] for table in schema.metadata().tables
        }
    files = [
        {k: v for k, v in file.items() if k != "stored_at"} for file in json.loads(feeddock(folder, "files", "--json"))
    ]
    (folder / "as-written.json").write_text(json.dumps({"rows": rows, "files": files}))

    with tarfile.open(ARCHIVE, "x:xz") as archive:
        kept = (
            "feeddock.toml",
            "portal_script.py",
            "as-written.json",
            "data/landing",
            "data/manifest.db",
            "data/warehouse.db",
        )
        for path in kept:
            archive.add(folder / path, path, filter=anonymous)
