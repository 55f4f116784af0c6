"""The entry point of the command."""

import sys


def main() -> None:
    try:
        # Importing is most of a small run, and Ctrl-C can come then too.
        from stagewise._cli import run

        run()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
