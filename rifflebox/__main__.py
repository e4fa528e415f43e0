import atexit
import gc
import os
import sys

from rifflebox.memory import collect_after_loading


def main() -> None:
    # Looking for cycles among the libraries' objects, as they load and at exit, was a quarter of a short command.
    collect_after_loading()
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it searches every installed package for them
    try:
        from rifflebox import cli  # in here, so that an early Ctrl-C prints no traceback either

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
