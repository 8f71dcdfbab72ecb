"""Report fev's windows and metrics for the cases on standard input. Runs in fev's environment."""

import json
import sys

import fev


def evaluate_case(case):
    task = fev.Task(**case["task"])
    windows = [
        [data.data.table.drop_columns("timestamp").to_pydict() for data in window.get_input_data()]
        for window in task.iter_windows(num_proc=1)
    ]
    return {"windows": windows, "summary": task.evaluation_summary(case["predictions"], "model")}


if __name__ == "__main__":
    json.dump(
        {name: evaluate_case(case) for name, case in json.load(sys.stdin).items()}, sys.stdout
    )
