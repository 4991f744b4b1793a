"""The change under judgment: git, sealing, clean copies and sandboxes."""
