"""Write constraints.txt: the latest versions that satisfy the requirement given as the argument."""

import json
import subprocess
import sys
from pathlib import Path

HEADER = "# The versions that `make` installs and CI tests. `make pins` regenerates this file."
# PyTorch selects its CUDA packages by platform and build.
UNPINNED_PREFIXES = ("decobench", "nvidia-", "cuda-", "triton")


def resolve_versions(requirement: str) -> dict[str, str]:
    """Return the version of each distribution that pip would install into an empty environment."""
    options = ["--dry-run", "--ignore-installed", "--quiet", "--report", "-"]
    report = subprocess.check_output(
        [sys.executable, "-m", "pip", "install", *options, requirement]
    )
    packages = (entry["metadata"] for entry in json.loads(report)["install"])
    # A local version label, as in 2.16.0+cpu, exists on one index only.
    return {
        package["name"].lower().replace("_", "-"): package["version"].partition("+")[0]
        for package in packages
    }


if __name__ == "__main__":
    pins = [
        f"{name}=={version}"
        for name, version in sorted(resolve_versions(sys.argv[1]).items())
        if not name.startswith(UNPINNED_PREFIXES)
    ]
    (Path(__file__).parents[1] / "constraints.txt").write_text("\n".join([HEADER, *pins, ""]))
