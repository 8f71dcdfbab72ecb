"""Static analysis of imports: which modules a file imports, and where they are. Imports nothing."""

import ast
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import distribution, packages_distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path

# Each run records these libraries' versions as tags; upgrading one does not invalidate results.
_UNTRACKED_PACKAGES = sys.stdlib_module_names | {
    "__main__", "bench", "cloudpickle", "numpy", "pandas", "pydantic", "scipy", "torch",
}  # fmt: skip
_INSTALLATION_DIRECTORIES = {"site-packages", "dist-packages"}


def is_tracked_module(module_name: str) -> bool:
    """Return whether a change in the module `module_name` changes a cell's identity."""
    return module_name.partition(".")[0] not in _UNTRACKED_PACKAGES


@cache
def list_imported_modules(source: bytes, package: str) -> frozenset[str]:
    """List the absolute names that the import statements of `source` may refer to.

    Args:
        source: Python code. Content that does not parse has no imports.
        package: The package against which relative imports resolve.

    Returns:
        Dotted names. `from a import b` gives `a.b`, since `b` may be a submodule.
    """
    names: set[str] = set()
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):  # a relative import outside a package
                    parent = resolve_name("." * node.level + (node.module or ""), package)
                    names.update(f"{parent}.{alias.name}" for alias in node.names)
    return frozenset(names)


def find_module_files(module_name: str) -> dict[Path, str]:
    """Find the files that importing `module_name` executes, those of its parents included.

    Args:
        module_name: A dotted name. Trailing parts that are not modules are ignored.

    Returns:
        Each file's path, and the package against which its relative imports resolve.
    """
    package, *parts = module_name.split(".")
    try:
        spec = find_spec(package)
    except ValueError:  # a module that was created without a spec
        return {}
    if spec is None:
        return {}
    files = {Path(spec.origin): spec.parent or ""} if spec.has_location and spec.origin else {}
    directories = [Path(location) for location in spec.submodule_search_locations or ()]
    for part in parts:
        for directory in directories:
            files |= {directory / f"{part}{suffix}": package for suffix in all_suffixes()}
            files[directory / part / "__init__.py"] = f"{package}.{part}"
        package, directories = f"{package}.{part}", [path / part for path in directories]
    return {path: parent for path, parent in files.items() if path.is_file()}


_map_packages_to_distributions = cache(packages_distributions)


def find_distribution_versions(package: str) -> list[str]:
    """Return `name==version` of each distribution that provides the top-level `package`.

    The list is empty unless the package was installed from an index: code from a directory or a
    repository can change without a new version.
    """
    if not any(_INSTALLATION_DIRECTORIES & set(path.parts) for path in find_module_files(package)):
        return []
    providers = [distribution(name) for name in _map_packages_to_distributions().get(package, ())]
    if any(provider.read_text("direct_url.json") for provider in providers):
        return []
    return [f"{provider.name}=={provider.version}" for provider in providers]
