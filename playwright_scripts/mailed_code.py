"""A second page asks for a code, which the portal mails to a mailbox that feeddock already watches."""

from regulator import download, signed_in  # noqa: F401

from feeddock.portal import Portal


def sign_in(portal: Portal) -> None:
    page = portal.page
    page.goto(portal.url)
    for label, secret in (("User", "username"), ("Password", "password")):
        page.get_by_label(label).fill(portal.secret(secret))
    page.get_by_role("button", name="Sign in").click()
    box = page.get_by_label("Code")
    box.wait_for()  # if the password was refused, fail here rather than wait for a mail
    # Only a verified mail that came during this sign-in counts, and only once.
    box.fill(portal.mailed_code(sender="codes@portal.example"))
    page.get_by_role("button", name="Verify").click()
