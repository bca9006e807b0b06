import os
import sys
from importlib.metadata import version

from django.core.management import execute_from_command_line


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):  # Django would give its own
        return print(version("propaganda-annotator"))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "propaganda_app.settings")
    execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()
