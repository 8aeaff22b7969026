"""`transom fleet`: the operator provisions, changes and updates many devices."""
