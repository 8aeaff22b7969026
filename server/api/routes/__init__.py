"""The routes, one module for each resource. They contain no SQL."""
