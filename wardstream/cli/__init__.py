"""The command line. A command parses, calls and prints."""

import sys


def main() -> None:
    # The hook goes round click, which is slow to import and exits with 2, the host's code for "block".
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from wardstream.cli.hook_process import run_hook

        run_hook(sys.argv[2:])
    else:
        from wardstream.cli.group import run

        run()
