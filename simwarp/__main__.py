"""`python -m simwarp`"""

from simwarp.cli import main

raise SystemExit(main())
