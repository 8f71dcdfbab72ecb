"""Write docs/api.md from the signatures and docstrings of the names in `bench.__all__`."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docstring_parser import DocstringStyle, parse

import bench
from bench.api.stored_run import StoredRun

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "api.md"
HEADER = "# API reference\n\n`make docs` generates this page from the docstrings."
MAX_LINE_LENGTH = 96


def _format_signature(function: ast.FunctionDef) -> str:
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    signature = f"{function.name}({ast.unparse(function.args)}){returns}"
    return textwrap.fill(signature, MAX_LINE_LENGTH, subsequent_indent="    ")


def _iter_docstring_blocks(text: str | None) -> Iterator[str]:
    docstring = parse(text or "", DocstringStyle.GOOGLE)
    if docstring.description:
        yield docstring.description.strip()
    rows = [(f"`{param.arg_name}`", param.description) for param in docstring.params]
    if docstring.returns:
        rows.append(("Returns", docstring.returns.description))
    rows += [(f"Raises `{error.type_name}`", error.description) for error in docstring.raises]
    if rows:
        yield "\n".join(f"- {name}: {' '.join((text or '').split())}" for name, text in rows)


def _iter_member_blocks(name: str, member: Any) -> Iterator[str]:
    (node,) = ast.parse(inspect.getsource(member)).body
    assert isinstance(node, ast.FunctionDef | ast.ClassDef)
    yield f"## {name}"
    if isinstance(node, ast.FunctionDef):
        yield f"```python\n{_format_signature(node)}\n```"
    elif fields := [ast.unparse(item) for item in node.body if isinstance(item, ast.AnnAssign)]:
        yield "```python\n" + "\n".join(fields) + "\n```"
    yield from _iter_docstring_blocks(ast.get_docstring(node))
    for method in node.body if isinstance(node, ast.ClassDef) else ():
        if isinstance(method, ast.FunctionDef) and method.name[0] != "_":
            yield f"### {name}.{method.name}"
            yield f"```python\n{_format_signature(method)}\n```"
            yield from _iter_docstring_blocks(ast.get_docstring(method))


def render_api_reference() -> str:
    """Return the page as Markdown: the functions first, then the classes."""
    members = {name: getattr(bench, name) for name in bench.__all__} | {"StoredRun": StoredRun}
    ordered = sorted(members.items(), key=lambda item: inspect.isclass(item[1]))
    blocks = [block for item in ordered for block in _iter_member_blocks(*item)]
    return "\n\n".join([HEADER, *blocks]) + "\n"


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_api_reference(), "utf-8")
