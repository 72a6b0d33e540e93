"""Survey an ods, in which a few bytes can repeat a cell a million times."""

import html
import re
import zipfile

from landing_core.tables.formats.surveys.base import Survey, rezipped
from landing_core.tables.limits import check_extent

_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^<>]*)>")
_REPEATED = re.compile(rb"""-repeated\s*=\s*["'](\d{1,18})""")
_SPANNED = re.compile(rb'rows-spanned="(\d{1,9})"')
_NAME = re.compile(rb'table:name="([^"]*)"')
_ERROR = re.compile(rb'<table:table-cell [^<>]*calcext:value-type="error"[^<>]*>')
_STORED_VALUE = re.compile(rb' (?:office|calcext):(?:string-value|value|value-type)="[^"]*"')


def survey_ods(content: bytes, archive: zipfile.ZipFile) -> Survey:
    xml = archive.read("content.xml")
    found = Survey(content, counts_days_from_1904=b'table:date-value="1904-01-01"' in xml)
    if b'"error"' in xml:  # as a string without a stored value, an error cell is read by the text that it shows
        as_text = _ERROR.sub(lambda tag: _STORED_VALUE.sub(b"", tag[0])[:-1] + b' office:value-type="string">', xml)
        found.content = rezipped(archive, {"content.xml": as_text})
    name, row, end, column, width, written = "", 0, 0, 0, 0, 0
    for tag in _TAG.finditer(xml):
        kind, attributes = tag.groups()
        times = int(repeated[1]) if (repeated := _REPEATED.search(attributes)) else 1
        if kind == b"table":
            name = html.unescape(named[1].decode()) if (named := _NAME.search(attributes)) else ""
            end = width = 0
        elif kind == b"table-row":
            row, end, column = end + 1, end + times, 0
        else:
            if b"office:" in attributes:
                width, written = max(width, column + times), written + 1
                check_extent(end, width, written)
                if (spanned := _SPANNED.search(attributes)) and int(spanned[1]) > 1:
                    found.merges.setdefault(name, []).append((row, row + int(spanned[1]) - 1, column))
            column += times
    return found
