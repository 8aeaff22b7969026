"""`transom site`: the site plan, and the counts and journeys of several cameras combined."""
