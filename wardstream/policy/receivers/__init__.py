"""Receivers that an approver has trusted, so that each is asked about once."""
