"""The options that `run` and `check` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import yaml
from cyclopts import Group, Parameter

from bench.cli.file_options import DEFAULT_FILE_OPTIONS, FileOptions
from bench.cli.parsing import convert_comma_separated
from bench.data.files.options import parse_read_options
from bench.errors import UserError
from bench.suites.request import Request
from models.settings import BudgetName

if TYPE_CHECKING:
    from bench.execution.runner import ExecutionOptions
    from bench.suites.planner import Plan

_COUNT = Parameter(metavar="N")
_NAME_LIST = Parameter(converter=convert_comma_separated, metavar="A,B")
_INTEGER_LIST = Parameter(converter=convert_comma_separated, metavar="M,N")


@Parameter(name="*", group=Group("What to run", sort_key=1), show_default=False)
@dataclass(frozen=True)
class SuiteOptions:
    """The options that select cells. Each field is passed to the `Request` field of its name."""

    suite: Annotated[str | None, Parameter(metavar="NAME")] = None
    """A built-in suite, or a YAML file."""
    data: Annotated[Path | None, Parameter(metavar="FILE")] = None
    """A CSV, TSV, Parquet or xlsx file to use as the dataset."""
    models: Annotated[tuple[str, ...] | None, _NAME_LIST] = None
    """Names from `list models`, or file.py:Class."""
    datasets: Annotated[tuple[str, ...] | None, _NAME_LIST] = None
    """Names from `list datasets`."""
    horizons: Annotated[tuple[int, ...] | None, _INTEGER_LIST] = None
    """Numbers of steps to forecast, such as 96,720."""
    lookback: Annotated[int | None, _COUNT] = None
    """Number of input steps."""
    seeds: Annotated[tuple[int, ...] | None, _INTEGER_LIST] = None
    """Random seeds, such as 0,1,2. Each seed is a separate cell."""
    budget: BudgetName | None = None
    """The training and search budget."""
    trials: Annotated[int | None, _COUNT] = None
    """Number of trials in each search; 0 disables the search."""
    stride: Annotated[int | None, _COUNT] = None
    """Score every Nth test window."""
    set: Annotated[tuple[str, ...], Parameter(metavar="KEY=VALUE")] = ()
    """Override a setting, such as model.kernel=51. Repeatable."""
    ablations: Annotated[tuple[str, ...] | None, _NAME_LIST, Parameter(name="--study")] = None
    """Names of ablation studies, or all."""
    calibrated: bool | None = None
    """Add each model's calibrated variant."""


@Parameter(name="*", group=Group("Where to run it", sort_key=2))
@dataclass(frozen=True)
class WorkerOptions:
    """The fields of `ExecutionOptions`, whose module is too slow to import for `--help`."""

    jobs: Annotated[int | None, _COUNT] = None
    """Number of concurrent cells. The default is one per core or GPU."""
    threads: Annotated[int | None, _COUNT] = None
    """Number of threads per cell."""
    device: Annotated[str, Parameter(metavar="DEVICE")] = "auto"
    """auto, cpu, cuda or cuda:N."""
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    """The address of a Dask scheduler."""


@Parameter(name="*")
@dataclass(frozen=True)
class RunOptions:
    """All the option groups of `run`."""

    dry_run: Annotated[bool, Parameter(show_default=False)] = False
    """Print the plan and exit."""
    suite_options: SuiteOptions = SuiteOptions()
    worker_options: WorkerOptions = WorkerOptions()
    file_options: FileOptions = DEFAULT_FILE_OPTIONS

    def make_request(self) -> Request:
        """Return the request that the options describe, or raise `UserError` if it is invalid."""
        fields: dict[str, Any] = vars(self.suite_options) | {
            "set": dict(map(_parse_setting, self.suite_options.set)),
            "file_options": parse_read_options(vars(self.file_options)),
        }
        request = Request(**fields)
        request.resolve_suite()
        return request


DEFAULT_RUN_OPTIONS = RunOptions()


def _parse_setting(assignment: str) -> tuple[str, Any]:
    key, _, value = assignment.partition("=")
    if not value.strip():
        raise UserError(
            f"--set takes KEY=VALUE, such as train.learning_rate=1e-3, got '{assignment}'."
        )
    try:
        return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError as error:
        raise UserError(f"--set {key}: the value '{value}' is not valid YAML.") from error


def prepare_run(request: Request, options: WorkerOptions) -> "tuple[Plan, ExecutionOptions]":
    """Plan `request` and print the plan. This imports PyTorch, so validate the options first."""
    from bench.api.progress import format_plan
    from bench.cli.progress import print_progress_lines
    from bench.execution.runner import ExecutionOptions, plan_run

    execution_options = ExecutionOptions(**vars(options))
    plan = plan_run(request, execution_options)
    print_progress_lines(format_plan(plan))
    return plan, execution_options
