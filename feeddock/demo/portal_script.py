"""The script for the demo portal. There are commented ones in playwright_scripts/."""

from datetime import date

from feeddock.portal import Portal


def sign_in(portal: Portal) -> None:
    portal.page.goto(portal.url)
    for name in ("username", "password"):
        portal.page.fill(f"[name={name}]", portal.secret(name))
    if portal.page.is_visible("[name=code]"):
        portal.page.fill("[name=code]", portal.totp())
    portal.page.click("button")


def signed_in(portal: Portal) -> bool:
    portal.page.goto(f"{portal.url}/reports")
    return portal.page.url.endswith("/reports")


def download(portal: Portal, business_date: date) -> None:
    portal.save_url(f"{portal.url}/export?day={business_date}")
