"""Typed read queries. Each function takes a `Database` and returns rows with named fields.

Times are Unix seconds. A time range includes `start_s` and excludes `end_s`. An `hour` is the start of a
local hour of the site. Call several functions inside `database.transaction()` to read one snapshot.
"""
