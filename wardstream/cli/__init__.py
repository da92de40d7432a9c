"""The command line. Each module is one group of commands, imported only when it is run."""

import sys


def main() -> None:
    # The hook goes round click, which is slow to import and exits with 2, the host's code for "block".
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from wardstream.cli.hook_process import run_hook

        run_hook(sys.argv[2:])
    else:
        from wardstream.cli.group import run

        run()
