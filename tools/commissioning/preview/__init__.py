"""`transom preview`: a live web page, served on loopback only, for editing lines and zones."""
