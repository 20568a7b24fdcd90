import sys

from autotok.cli import main

sys.exit(main())
