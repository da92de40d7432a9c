"""`wardstream`, with the one row that a new host adds."""

from wardstream.cli import hook_process, main

hook_process.HOSTS["toy"] = "tests.hosts.hook.toy"
main()
