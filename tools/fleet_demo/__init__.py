"""`transom demo --fleet`: a simulated chain of shops behind a real broker and server."""
