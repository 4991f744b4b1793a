"""The states of a subscription."""

from enum import StrEnum


class Status(StrEnum):
    ACTIVE = "active"
    PAST_DUE = "past_due"
    CANCELLED = "cancelled"
