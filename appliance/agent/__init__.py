"""The fleet agent: a process beside the service that installs signed settings and releases."""
