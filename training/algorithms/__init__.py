"""The learners, one to a file or folder."""
