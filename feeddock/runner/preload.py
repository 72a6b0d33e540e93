"""Imported once by the process that children are forked from. Nothing here may start a thread, as Polars does."""

import gc
from importlib import import_module

from setproctitle import setproctitle
from sqlalchemy.orm import configure_mappers

_SHARED = (
    "feeddock.runner.posts",
    "collectors.files.collector",
    "collectors.imap.collector",
    "sqlalchemy.dialects.sqlite",
)

setproctitle("feeddock: fork server")
for name in _SHARED:
    import_module(name)
configure_mappers()
gc.freeze()  # or each child's first collection would write to every shared page, and so copy it
