"""What is answered when the hook cannot start."""

from wardstream.hosts.hook.last_resort import event_name_in, last_answer

__all__ = ["event_name_in", "last_answer"]
