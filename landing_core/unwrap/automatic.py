"""Tell bounces and out-of-office replies from the mail of a partner's report robot."""

import re
from typing import Literal

from landing_core.unwrap.found import Found
from landing_core.unwrap.headers import message_ids
from landing_core.unwrap.letter import Letter
from landing_core.unwrap.mime import Part
from landing_core.unwrap.names import suffix_of
from landing_core.unwrap.subjects import announced, untagged

_BOUNCE = re.compile(
    r"(?:undeliver(?:able|ed)(?: mail| message|\s*:)|undeliverable$|returned mail|failure notice|mail system error"
    r"|(?:mail|message|e-?mail) (?:delivery|not delivered|undeliverable)|delivery status notification"
    r"|delivery (?:failure|delayed|has failed|notification)(?:\s*:|$)|warning: (?:message|could not send)"
    r"|(?:unzustellbar|non remis|no se puede entregar|non recapitabile|onbestelbaar|não é possível entregar"
    r"|nie można dostarczyć|kan ikke leveres|olevererbart|kan inte levereras)\s*:)",
    re.IGNORECASE,
)
_AWAY = re.compile(
    r"automatic reply|auto(?:matic)?[ -]?(?:reply|response)\s*:|out of (?:the )?office|automatische antwort|abwesen"
    r"|réponse automatique|respuesta automática|risposta automatica|automatisch antwoord|resposta automática"
    r"|odpowiedź automatyczna|automatyczna odpowiedź|autosvar|automatisk svar|automatiskt svar|automaattinen vastaus",
    re.IGNORECASE,
)
_MESSAGE_ID = re.compile(rb"^(?:original-)?message-id:\s*+(<[!-;=?-~]++>)", re.IGNORECASE | re.MULTILINE)
_DAEMON = re.compile(r"(?:mailer-?daemon|mail-daemon|microsoftexchange[0-9a-f]{32})(?:@|$)|.*<mailer-daemon>")
_AUTO_REPLY_HEADERS = ("x-autoreply", "x-autorespond")


def is_automated(letter: Letter) -> bool:
    """Mail that must never be answered (RFC 3834)."""
    headers = letter.headers
    return (
        not (headers["auto-submitted"] or "no").lower().startswith("no")
        or headers["return-path"].replace(" ", "") == "<>"
        or headers["precedence"].lower() in ("bulk", "junk", "list", "auto_reply")
        or any(headers[name] for name in ("list-id", "list-unsubscribe", *_AUTO_REPLY_HEADERS))
        or headers["x-auto-response-suppress"].lower() == "all"
    )


def kind_of(letter: Letter) -> Literal["mail", "bounce", "auto_reply"]:
    """Robots mislabel their reports, so a header alone never costs a mail its files."""
    headers, subject = letter.headers, untagged(letter.subject)
    types = {part.type for part in letter.parts}
    report = letter.parts[0].parameters.get("report-type", "").lower() if letter.parts else ""
    if report in ("delivery-status", "feedback-report") or headers["x-failed-recipients"]:
        return "bounce"
    if _DAEMON.match(letter.sender or headers["from"].lower()) or "message/delivery-status" in types:
        return "bounce"
    if report == "disposition-notification":
        return "auto_reply"
    files = [found for found in letter.attachments if not found.incidental]
    brings_files = not all(_is_returned(found, letter) for found in files)
    if _BOUNCE.match(subject):
        only_mail = all(suffix_of(found.name) == ".eml" for found in files)
        if (letter.sender or "").startswith("postmaster@") or (is_automated(letter) and only_mail):
            return "bounce"
    if _AWAY.match(subject) and (is_automated(letter) or not brings_files):
        return "auto_reply"
    if files and not brings_files and headers["return-path"] == "<>":
        return "bounce"
    says_so = headers["auto-submitted"].lower().startswith("auto-replied") or any(
        map(headers.__getitem__, _AUTO_REPLY_HEADERS)
    )
    answers = headers["in-reply-to"] or announced(subject) == "reply" or files
    return "auto_reply" if says_so and answers and not brings_files else "mail"


def _is_returned(found: Found, letter: Letter) -> bool:
    """An attached mail that was written by the one it now goes to."""
    if suffix_of(found.name) != ".eml" or found.stop or not isinstance(found.content, bytes):
        return False
    return any(address in letter.recipients for address in Part(found.content[: 64 << 10]).headers.addresses("from"))


def returned_ids(letter: Letter) -> list[str]:
    """The Message-IDs in whatever a bounce sends back: the mail, its headers, or a copy in the text."""
    contents = (part.readable_content() for part in letter.parts if part.type.startswith(("text/", "message/")))
    found = [written.decode() for content in contents for written in _MESSAGE_ID.findall(content)]
    return found + message_ids(letter.headers["x-original-message-id"])
