"""The validation page of `transom preview`: record, mark, review and certify."""
