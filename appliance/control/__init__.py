"""The control socket: a Unix socket through which local commands query the running service."""
