"""Make a feed from the pages, without giving an editor what only the engineer may have."""
