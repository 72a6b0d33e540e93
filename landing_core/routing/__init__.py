"""Pure functions that say which feed, business date and part a file belongs to."""
