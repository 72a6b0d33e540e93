"""Fetch each date or document through one session, and believe "nothing there" only from inside it."""

from collections.abc import Set
from dataclasses import replace
from datetime import date

from playwright.sync_api import Error

from feeddock_collectors.portal.child.documents import DocumentList
from feeddock_collectors.portal.child.downloads import NoFile, SignedOut
from feeddock_collectors.portal.child.runner import ScriptRunner
from feeddock_collectors.portal.child.sign_in import SignInFlow
from feeddock_collectors.portal.messages import FetchResult, OutputLine, SignInStage
from landing_core.base.errors import Unavailable
from landing_core.base.wording import counted

MOST_FAILURES_IN_A_ROW = 5  # then the fault is not in the dates or documents, and the portal is left in peace
_LISTING = "list the documents"


def fetch(runner: ScriptRunner) -> None:
    fetcher = _Fetcher(runner)
    fetcher.flow.enter()
    if runner.script.documents:
        fetcher.fetch_documents()
    else:
        fetcher.fetch_dates()
    if not fetcher.gives_up:
        fetcher.flow.keep_session()  # the portal may have renewed its cookies


class _Fetcher:
    def __init__(self, runner: ScriptRunner) -> None:
        self._runner = runner
        self._failures = 0  # in a row
        self._may_sign_in = self._may_retry = True
        self._documents: DocumentList | None = None
        self.flow = SignInFlow(runner)

    @property
    def gives_up(self) -> bool:
        return self._failures >= MOST_FAILURES_IN_A_ROW

    def fetch_dates(self) -> None:
        for day in self._runner.job.dates:
            self._tell(self._fetch(day))
            if self.gives_up:
                return

    def fetch_documents(self) -> None:
        """Go through the list, and again after each document that fails, since it may have taken the page with it."""
        runner = self._runner

        def on_start(document: str) -> None:
            runner.start_step(f"download {document}" if document else _LISTING, document=document)

        def on_saved(result: FetchResult) -> None:
            self.flow.confirm()
            self._tell(result)
            runner.close_pop_ups()

        documents = self._documents = DocumentList(runner.downloads, runner.job.landed_documents, on_start, on_saved)
        # Those that failed before go last, so that they cannot use up every run.
        put_off: Set[str] = runner.job.failed_documents
        documents.skipped = set(put_off)
        while not self.gives_up:
            result = self._fetch(None)
            if result.failure:
                self._tell(result)
                if not result.document:
                    return
                documents.skipped.add(result.document)
            elif put_off & documents.listed:
                documents.skipped -= put_off
                put_off = set()
            else:
                runner.parent.tell(OutputLine(f"The portal lists {counted(len(documents.listed), 'document')}."))
                for fault in filter(None, (documents.clash, documents.shortfall)):
                    self._tell(FetchResult(None, [], runner.failure(Unavailable(fault))))
                return

    def _tell(self, result: FetchResult) -> None:
        self._runner.parent.tell(result)
        self._failures = self._failures + 1 if result.failure else 0
        self._may_sign_in = self._may_retry = True

    def _fetch(self, day: date | None) -> FetchResult:
        """Fetch a date, or with none, go through the documents. An ended session or a passing fault is made good."""
        runner, flow, network, documents = self._runner, self.flow, self._runner.network, self._documents
        while True:
            error = self._attempt(day)
            result = FetchResult(day, runner.downloads.files, document=documents.current if documents else "")
            if result.files and not (error or runner.downloads.doubtful or network.denied or network.hurried):
                return self._succeeded(result)

            flow.stop_if_password_expired()
            is_outage, was_hurried, rest = bool(network.outage), network.hurried, max(1, network.retry_after)
            failure = runner.failure(error) if error else None
            if not flow.is_inside(seen_sign_in_page=isinstance(error, SignedOut)):
                if not self._may_sign_in:
                    ended = NoFile(f"The session ended again while {day or 'the list'} was being fetched.")
                    return replace(result, files=[], failure=failure or runner.failure(ended))
                self._may_sign_in = False
                flow.sign_in()
                continue
            if was_hurried:  # it was no sign-in page, and the script was owed its full time
                runner.hurries_on_sign_in_pages = False
                runner.drop_unfinished_work()
                continue
            may_retry = self._may_retry
            while documents and documents.doubtful:
                documents.hand_over(documents.doubtful.pop(0))
            if not error:
                return self._succeeded(result)

            if is_outage:
                flow.confirm(SignInStage.HARMLESS)
            runner.drop_unfinished_work()
            if not (may_retry and isinstance(error, Error | Unavailable)):  # a slip in the script would only recur
                return replace(result, failure=failure)
            self._may_retry = False
            runner.pause(rest)

    def _succeeded(self, result: FetchResult) -> FetchResult:
        self.flow.confirm()
        self._runner.close_pop_ups()
        return result

    def _attempt(self, day: date | None) -> Exception | None:
        runner, script = self._runner, self._runner.script
        runner.downloads.start_afresh()
        try:
            if script.download:
                runner.run(f"download {day}", script.download, day)
            elif script.documents and self._documents:
                self._documents.start_afresh()
                runner.run(_LISTING, script.documents, documents=self._documents)
            if not runner.downloads.files:
                runner.network.raise_outage()  # an error page has no link on it either
                if runner.network.turned_away:
                    raise NoFile("The portal denied access to the page.")
                if runner.downloads.unsaved:
                    raise Unavailable("The script began a download and did not keep it. Click with portal.save(...).")
        except Exception as error:
            return error
        return None
