import sys

from forestall.tau2._cli import main

sys.exit(main())
