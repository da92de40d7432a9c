"""Held calls: how a prompt is answered, judged again and resumed."""
