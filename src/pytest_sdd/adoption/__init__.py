"""Starting with the gate, and running it from coding agents and CI services."""
