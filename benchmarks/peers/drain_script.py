"""The fastest script that imap-tools' own options give. It syncs nothing to disk, and keeps no raw mail."""

import hashlib
import sqlite3
import ssl
import sys
from pathlib import Path

from imap_tools import MailBox

port, ca_file, user, password, folder = sys.argv[1:]
out = Path(folder)
manifest = sqlite3.connect(out / "manifest.db")
manifest.execute("create table manifest(sha256, sender, subject, filename, size)")
context = ssl.create_default_context(cafile=ca_file)
with MailBox("localhost", int(port), ssl_context=context).login(user, password) as box, manifest:
    for message in box.fetch(mark_seen=False, bulk=200):
        for file in message.attachments:
            if file.content_disposition == "attachment":
                digest = hashlib.sha256(file.payload).hexdigest()
                (out / digest).write_bytes(file.payload)
                row = (digest, message.from_, message.subject, file.filename, len(file.payload))
                manifest.execute("insert into manifest values (?,?,?,?,?)", row)
