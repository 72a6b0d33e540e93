"""The record of everything that arrived and what became of it, in SQLite or PostgreSQL."""
