"""Copy loaded files onward, to where `deliver_to` says.

A copy falls due in the transaction that records the load, and is marked done only once it is durable. A kill between
the two repeats it.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from shutil import copyfileobj

from sqlalchemy import bindparam
from sqlmodel import Session, col, delete, select, update

from landing_core.base.content import Content, reader
from landing_core.base.errors import Unavailable
from landing_core.base.outcomes import Status
from landing_core.base.slots import base_part
from landing_core.dock import Dock
from landing_core.manifest.audit import AUTOMATIC, record
from landing_core.manifest.database import in_chunks, insert_missing
from landing_core.manifest.files import File, OnwardCopy
from landing_core.manifest.leases import HeldLease
from landing_core.settings.base import path_from
from landing_core.settings.delivery_path import DeliveryPath
from landing_core.settings.feed import Feed
from landing_core.store.flushing import flush_folder

COPIES_DUE = select(OnwardCopy.file_id).filter_by(is_due=True)

_AT_ONCE = 100  # copies, to a transaction
_HELD_AT = (
    select(File.sha256)
    .join(OnwardCopy)
    .where(OnwardCopy.target == bindparam("target"), col(File.status) == Status.LOADED)
)

Put = Callable[[str, Content], None]  # raises `OSError` for that one key, and `Unavailable` if no other would do better


def mark_due(session: Session, file_ids: Sequence[int]) -> None:
    insert_missing(session, OnwardCopy, [{"file_id": one, "is_due": True} for one in file_ids])
    for ids in in_chunks(file_ids):
        session.exec(update(OnwardCopy).where(col(OnwardCopy.file_id).in_(ids)).values(is_due=True))


def deliver(dock: Dock, feed: Feed, lease: HeldLease) -> Iterator[str]:
    """Make a feed's copies that are due, in the order that the files came. Yields a fault for each that must wait."""
    with dock.manifest.read() as session:
        query = select(File, OnwardCopy.target).join(OnwardCopy).where(col(File.id).in_(COPIES_DUE))
        due = sorted((row for row in session.exec(query) if row[0].feed == feed.name), key=lambda row: row[0].turn)
    path = DeliveryPath.of(feed.deliver_to) if feed.deliver_to and due else None
    root, put = _open(path.root, dock.settings.folder) if path else ("", None)
    for batch in in_chunks(due, _AT_ONCE):
        loaded = [file for file, _ in batch if file.status == Status.LOADED]
        targets = _targets(dock, loaded, root, path) if path else {}
        done: list[int] = []
        copied: dict[int, str] = {}
        for file, last_target in batch:
            target = targets.get(file.id)
            if put and target and target != last_target:  # a replay sends nothing twice
                if why := _copy(dock, file, put, target.removeprefix(f"{root}/")):
                    yield f"File {file.id} is loaded, but could not be copied to {target}: {why}"
                    continue
                copied[file.id] = target
            done.append(file.id)
        with lease.write() as session:
            session.exec(delete(OnwardCopy).where(col(OnwardCopy.target).in_(copied.values())))  # overwritten
            session.exec(delete(OnwardCopy).where(col(OnwardCopy.file_id).in_(copied)))
            session.exec(update(OnwardCopy).where(col(OnwardCopy.file_id).in_(done)).values(is_due=False))
            for file_id, target in copied.items():
                session.add(OnwardCopy(file_id=file_id, is_due=False, target=target))
                record(session, dock.now(), AUTOMATIC, "delivered", f"Copied to {target}.", feed.name, file_id)


def _targets(dock: Dock, files: Sequence[File], root: str, path: DeliveryPath) -> dict[int, str]:
    """Choose where each file goes. A name that another loaded file has gets its id, so only old versions are lost."""
    targets: dict[int, str] = {}
    chosen: dict[str, str] = {}  # the checksum of what each target is to hold
    with dock.manifest.read() as session:

        def holds_another(target: str, file: File) -> bool:
            held = session.connection().execute(_HELD_AT, {"target": target}).scalars()
            return any(sha256 != file.sha256 for sha256 in (*held, chosen.get(target, file.sha256)))

        for file in files:
            key = PurePosixPath(path.key(file.slot.business_date, _fields(file)))
            while holds_another(f"{root}/{key}", file):
                key = key.with_stem(f"{key.stem}_{file.id}")
            targets[file.id] = f"{root}/{key}"
            chosen[targets[file.id]] = file.sha256
    return targets


def _copy(dock: Dock, file: File, put: Put, key: str) -> str | None:
    """Copy one file, or say why not where the fault is that file's alone."""
    with dock.scratch() as scratch:
        try:
            content = dock.store.get(file.store_key, scratch)
        except Unavailable as error:
            return str(error)
        try:
            put(key, content)
        except OSError as error:
            return f"{error.strerror or error}."
    return None


def _fields(file: File) -> dict[str, object]:
    name = PurePosixPath(file.filename.replace("/", "_"))
    facts = {"feed": file.feed, "part": base_part(file.part), "id": file.id, "version": file.version}
    return facts | {"filename": file.filename, "stem": name.stem, "suffix": name.suffix}


def _open(root: str, settings_folder: Path) -> tuple[str, Put]:
    if root.startswith("s3://"):
        return root, _to_bucket(root)
    folder = path_from(settings_folder, root)
    return str(folder), lambda key, content: _to_folder(folder / key, content)


def _to_folder(target: Path, content: Content) -> None:
    """Write under a hidden name first, so that whoever picks it up never meets half a file."""
    new_folders = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.partial")
    try:
        with reader(content) as stream, draft.open("wb") as sink:
            copyfileobj(stream, sink)
            sink.flush()
            os.fsync(sink.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    for folder in (target.parent, *(one.parent for one in new_folders)):
        flush_folder(folder)


def _to_bucket(url: str) -> Put:
    from landing_core.store.s3_client import Refusal, bucket_and_prefix, s3_client, s3_faults

    (bucket, prefix), client = bucket_and_prefix(url), s3_client(url, attempts=3)

    def put(key: str, content: Content) -> None:
        try:
            with s3_faults(url), reader(content) as body:
                client.put_object(Bucket=bucket, Key=prefix + key, Body=body)
        except Refusal as refusal:
            raise Unavailable(f"Loaded files cannot be copied to {url}: {refusal}.") from refusal

    return put
