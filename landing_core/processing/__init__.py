"""From a landed file to rows in its table: read it, rule on it, load it."""
