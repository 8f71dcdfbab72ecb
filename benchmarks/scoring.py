"""Compare scoring time with properscoring and ProbTS's evaluator. See docs/performance.md."""

import argparse
import sys

from speed import run_peer_script


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer-python", required=True, help="a Python with properscoring and numba"
    )
    parser.add_argument("--probts", help="a checkout of ProbTS")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    comparisons = [("decobench_crps", "properscoring_crps", 10)]
    if options.probts:
        comparisons.append(("decobench_metrics", "probts_metrics", 1))
    case = {"threads": options.threads, "checkout": options.probts}
    for scorer, peer_scorer, peer_repeats in comparisons:
        measurements = {
            name: run_peer_script(python, "scorers", case | {"model": name, "repeats": repeats}, 1)
            for python, name, repeats in (
                (sys.executable, scorer, 10),
                (options.peer_python, peer_scorer, peer_repeats),
            )
        }
        for name, measurement in measurements.items():
            seconds, value = measurement["seconds"], measurement["value"]
            ratio = seconds / measurements[scorer]["seconds"]
            print(f"{name}: {seconds:.3f} s ({ratio:.1f}x), value {value:.6f}")


if __name__ == "__main__":
    main()
