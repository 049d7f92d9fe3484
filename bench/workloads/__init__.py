"""The main set of jobs."""
