"""The contract: its model, its loader and its small languages."""
