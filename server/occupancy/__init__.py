"""The number of people in a site, over all of its doors."""
