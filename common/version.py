"""The version of this release. pyproject.toml reads it, so the service need not load package metadata."""

VERSION = "0.1.0"
