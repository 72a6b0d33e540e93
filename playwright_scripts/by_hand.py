"""A portal with a CAPTCHA or a text message. There is no `sign_in`: a person runs `feeddock portal login NAME`.

feeddock reuses that session, and tells the team when `signed_in` says that it has ended.
"""

from regulator import download, signed_in  # noqa: F401
