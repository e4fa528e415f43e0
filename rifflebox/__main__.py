import sys


def main() -> None:
    try:
        from rifflebox import cli  # in here, so that an early Ctrl-C prints no traceback either

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
