"""Sample partners, with a mailbox and a portal of their own, for `feeddock demo`."""
