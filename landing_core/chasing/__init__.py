"""Telling the team, and asking partners for what is missing or wrong."""
