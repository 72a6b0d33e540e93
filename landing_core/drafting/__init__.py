"""Draft a feed's settings, from a sample file or from what a source has been receiving."""
