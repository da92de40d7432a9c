"""Judges shell commands and file paths without running or opening anything."""

from wardstream.policy.shell.analyser import ShellAnalyser
from wardstream.policy.shell.assessment import Assessment, Places
from wardstream.policy.shell.rows import CommandRow, ShellPolicy

__all__ = ["Assessment", "CommandRow", "Places", "ShellAnalyser", "ShellPolicy"]
