"""The SQLite log that the stations on one PC share. All its SQL is in this folder."""
