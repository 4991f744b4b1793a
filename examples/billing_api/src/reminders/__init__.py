"""Reminders that a subscription is about to renew."""
