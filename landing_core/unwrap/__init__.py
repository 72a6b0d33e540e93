"""From a mail or a file to the data files inside it, and whether its sender may be believed."""
