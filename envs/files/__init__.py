"""Game records, and how all stored files are read and written."""
