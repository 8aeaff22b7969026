"""Data loss under injected faults, and resource use of the service. The tests share its fakes."""
