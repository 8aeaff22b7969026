"""CSV imports: till transactions, the history of a former counter, and corrections for an outage."""
