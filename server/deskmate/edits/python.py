"""What can be known about Python source without running it."""

import ast
import re
import sys
import warnings
from collections.abc import Collection, Sequence
from functools import lru_cache

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedExport, UndefinedLocal, UndefinedName

from deskmate.edits.alignment import shared_ends
from deskmate.edits.text import BOM, Lines

_HOMES = {
    "typing": "Any Callable Dict Iterable Iterator List Literal Mapping Optional Sequence Set "
    "Tuple Type Union Generator Awaitable",
    "pathlib": "Path",
    "collections": "Counter defaultdict deque OrderedDict namedtuple",
    "dataclasses": "dataclass",
    "functools": "lru_cache reduce partial wraps",
    "decimal": "Decimal",
}
_STATEMENT = re.compile(r"[^\W\d]|@")
_LONG_FILE = 5000  # lines; pyflakes reads 50,000 in a second
_IMPORT = re.compile(r"import [\w., ]+|from [\w.]+ import [\w, ]+")


def is_python(name: str) -> bool:
    return name.endswith((".py", ".pyi", ".pyw"))


@lru_cache(maxsize=4)
def compile_error(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.removeprefix(BOM), "<proposal>", "exec", dont_inherit=True)
    except SyntaxError as error:
        lines = text.split("\n")
        return f"{error.msg}: {lines[min(error.lineno or 1, len(lines)) - 1].strip()[:80]}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


def parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix(BOM))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=4)
def undefined_names(text: str) -> tuple[str, ...] | None:
    """A name for each use. None if the text does not parse, or is nested too deeply to tell."""
    if (tree := parsed(text)) is None:
        return None
    try:
        faults = Checker(tree).messages
    except RecursionError:
        return None
    kinds = UndefinedName | UndefinedLocal | UndefinedExport
    return tuple(fault.message_args[0] for fault in faults if isinstance(fault, kinds))


def newly_undefined(before: str, after: str) -> set[str] | None:
    """None if that cannot be told. Of a long file, only the changed definition may be read."""
    if parts := changed_definition(before, after):
        old, new = parts
        if (found := undefined_names(new)) is not None:
            elsewhere = before.replace(old, "", 1)
            unknown = set(found) - set(undefined_names(old) or ())
            return {name for name in unknown if not re.search(rf"\b{name}\b", elsewhere)}
    if not (found := undefined_names(after)):
        return None if found is None else set()
    known = undefined_names(before)
    return set(found) - set(re.findall(r"\w+", before) if known is None else known)


def changed_definition(before: str, after: str) -> tuple[str, str] | None:
    """In a long file, the old and new text of the outermost definition that holds all changes."""
    if before.count("\n") < _LONG_FILE:
        return None
    old, new = before.split("\n"), after.split("\n")
    head, tail = shared_ends(old, new)
    start = next((n for n in reversed(range(head)) if _STATEMENT.match(old[n])), 0)
    ends = (
        next((n for n in range(start + 1, len(lines)) if _STATEMENT.match(lines[n])), len(lines))
        for lines in (old, new)
    )
    old_end, new_end = ends
    is_inside = head > start and old_end >= len(old) - tail and new_end >= len(new) - tail
    if not is_inside or not old[start].startswith(("def ", "async def ", "class ")):
        return None
    return "\n".join(old[start:old_end]), "\n".join(new[start:new_end])


def take_imports(new: Sequence[str], old: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits off the imports that a model put above a definition. They belong at the top."""
    count = next((i for i, s in enumerate(new) if s.strip() and not _IMPORT.fullmatch(s)), 0)
    if any(_IMPORT.fullmatch(line.strip()) for line in old[:3]):
        return [], list(new)
    return [line for line in new[:count] if line.strip()], list(new[count:])


def with_docstring_kept(new: Sequence[str], old: Sequence[str]) -> list[str]:
    """Small models drop a docstring in passing. Both are one definition, at the margin."""
    trees = [parsed("\n".join(lines)) for lines in (old, new)]
    match [tree.body[0] if tree and len(tree.body) == 1 else None for tree in trees]:
        case [
            ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() as was,
            ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() as now,
        ] if ast.get_docstring(was) and ast.get_docstring(now) is None:
            text, first = was.body[0], now.body[0]
            if text.lineno > was.lineno and text.col_offset == first.col_offset:
                at = first.lineno - 1
                while not new[at - 1].strip() or new[at - 1].lstrip().startswith(("#", "@")):
                    at -= 1
                return [*new[:at], *old[text.lineno - 1 : text.end_lineno], *new[at:]]
    return list(new)


def imports_for(names: Collection[str], text: str) -> list[str]:
    """Imports for those of the names that can only mean the standard library's."""
    if "datetime" in names and re.search(
        r"(?<![\w.])datetime(\(|\.(now|utcnow|today|from|strp))", text
    ):
        return ["from datetime import datetime", *imports_for(set(names) - {"datetime"}, text)]
    modules = (n for n in sorted(names) if n in sys.stdlib_module_names or n == "pytest")
    found = [f"import {name}" for name in modules if re.search(rf"(?<![\w.]){name}\.\w", text)]
    for module, members in _HOMES.items():
        if wanted := sorted(set(names) & set(members.split())):
            found.append(f"from {module} import {', '.join(wanted)}")
    return found


def insert_imports(file: Sequence[str], imports: Sequence[str], above: int) -> Lines | None:
    """After the file's opening comments, docstring and imports, and no lower than `above`."""
    missing = tuple(line for line in dict.fromkeys(imports) if line not in file[:above])
    if not missing:
        return None
    at = next((i for i, line in enumerate(file) if not re.match(r"#!|#.*coding[:=]", line)), 0)
    follows_import = False
    tree = parsed("\n".join(file)) or parsed("\n".join(file[:above]))
    for node in tree.body if tree else ():
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not (is_import or is_docstring) or (node.end_lineno or 0) > above:
            break
        at, follows_import = node.end_lineno or 0, is_import
    at = min(at, above)
    gap_above = ("",) if at > 0 and not follows_import else ()
    gap_below = ("", "") if at < len(file) and file[at].strip() else ()
    return Lines(at, at, gap_above + missing + gap_below)
