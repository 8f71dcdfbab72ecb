"""`python -m bench`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # `-m` prepends the working directory, where a `models` package would shadow DecoBench's.
    if (
        not sys.flags.safe_path
        and Path(sys.path[0]).resolve() != Path(__file__).resolve().parents[1]
    ):
        del sys.path[0]

    from bench.cli.main import main

    main()
