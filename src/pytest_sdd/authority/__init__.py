"""Who may decide what: signatures, and the documents that need them."""
