"""Keep the steps going unattended: what is due, and the processes that do it."""
