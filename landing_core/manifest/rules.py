"""Decisions that are made again by themselves."""
