"""The usual portal job: for each date, start a browser, sign in, download the file and close the browser."""

import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

program, url, username, password, folder, *days = sys.argv[1:]
with sync_playwright() as playwright:
    for day in days:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page()
        page.goto(url)
        for label, text in (("User", username), ("Password", password)):
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Sign in").click()
        page.goto(f"{url}/reports?day={day}")
        with page.expect_download() as download:
            page.get_by_role("link", name="Export").click()
        download.value.save_as(Path(folder, download.value.suggested_filename))
        browser.close()
