import sys

from hierlight_core.cli import main

sys.exit(main())
