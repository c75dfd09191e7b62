"""The uses that a change leaves behind: calls that no longer fit, and names that are gone."""

import ast
import inspect
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from deskmate.edits import python
from deskmate.edits.modules.module import text_of
from deskmate.edits.modules.project import Project, family_of
from deskmate.edits.proposal import FileChange
from deskmate.edits.refactoring.arguments import has_receiver
from deskmate.edits.refactoring.calls import Call, parameters_of
from deskmate.edits.refactoring.members import members
from deskmate.edits.refactoring.references import Symbol, references
from deskmate.edits.text import lines_of
from deskmate_tools.syntax import CONSTRUCTORS, Definition, definitions, language_of, parse

_MOST = 20
_OPEN_ENDED = ("splat", "spread", "rest_pattern", "variadic")
_KEEP_SIGNATURE = ("@staticmethod", "@classmethod", "@abstractmethod", "@override")


def misfits(changes: Sequence[FileChange], after: Project) -> list[str]:
    """A sentence for each, that starts with the file. What was wrong before is left out."""
    found = (each for change in changes for each in _misfits_of(change, after))
    return list(itertools.islice(found, _MOST))


def uses_of(project: Project, symbol: Symbol) -> Iterator[tuple[str, int, Call | None]]:
    """The file and line of each use but an import, and the call if it is one."""
    for path in project.holding([symbol.name], like=symbol.home):
        lines, uses = project.lines_of(path) or [], references(project, path, symbol)
        text, starts = "\n".join(lines), [0, *itertools.accumulate(len(s) + 1 for s in lines)]
        for number in sorted(uses.columns.keys() - uses.imports):
            for column in uses.columns[number]:
                yield (
                    path,
                    number,
                    Call.at(path, text, starts[number - 1] + column + len(symbol.name)),
                )


def _misfits_of(change: FileChange, after: Project) -> Iterator[str]:
    home, language = change.destination.name, language_of(change.destination.name)
    if language is None or not change.source.exists:
        return
    was, now = (_functions(language, text) for text in (change.source.text, change.result))
    for title, old in was.items():
        new = now.get(title)
        if old and title not in now and _is_gone(after, home, old):
            for path, line, _ in uses_of(after, Symbol.of(after, home, old.name, old.owner)):
                yield f"{path}:{line}: it uses `{title}`, which is gone."
        elif old and new and parameters_of(old) != parameters_of(new):
            name = new.name.rpartition(".")[2]
            is_constructor = name in CONSTRUCTORS
            spelt = (new.owner, "") if is_constructor else (name, new.owner)
            for path, line, call in uses_of(after, Symbol.of(after, home, *spelt)):
                if (
                    call
                    and (why := _fault(language, new, call))
                    and not _fault(language, old, call)
                ):
                    header = title + parameters_of(new)
                    yield f"{path}:{line}: this call no longer fits `{header}`: {why}."


def _functions(language: str, text: str) -> dict[str, Definition | None]:
    """None for one that is overloaded, or that a decorator may give other parameters."""
    lines = lines_of(text)
    found = [each for each in definitions(parse(language, lines)) if each.is_function]
    counts = Counter(each.title for each in found)

    def is_plain(each: Definition) -> bool:
        marks = lines[each.line - 1 : each.head - 1] if language == "python" else []
        return counts[each.title] == 1 and all(mark.strip() in _KEEP_SIGNATURE for mark in marks)

    return {each.title: each if is_plain(each) else None for each in found}


def _is_gone(after: Project, home: str, old: Definition) -> bool:
    """A name that is imported has a check of its own. One that is defined elsewhere has moved."""
    if not old.owner and family_of(home) in ("python", "script"):
        return False
    holding = after.holding([old.name], like=home)
    return all(m.name != old.name for p in holding for m in members(p, after.lines_of(p) or []))


def _fault(language: str, definition: Definition, call: Call) -> str | None:
    given = [each for each in call.node.named_children if "comment" not in each.type]
    if "argument" not in call.node.type or any(map(_is_open_ended, given)):
        return None
    if language == "python":
        return _python_fault(definition, given)
    listed = definition.parameters
    if listed is None or listed.type == "identifier" or any(map(_is_open_ended, listed.children)):
        return None
    taken = [n for n in listed.named_children if n.type not in ("comment", "self_parameter")]
    most = sum(max(len(node.children_by_field_name("name")), 1) for node in taken)
    least = most - sum("=" in text_of(n).replace("=>", "") or "optional" in n.type for n in taken)
    if language == "javascript":  # any count is legal, so only a lacking one is worth a word
        return f"it has only {len(given)} arguments" if len(given) < least else None
    if not least <= len(given) <= most:
        return f"it has {len(given)} arguments"
    return None


def _is_open_ended(node: Node) -> bool:
    return any(kind in node.type for kind in _OPEN_ENDED) or text_of(node).startswith("...")


def _python_fault(definition: Definition, given: list[Node]) -> str | None:
    tree = python.parsed(f"def f{text_of(definition.parameters)}: ...")
    if not (tree and isinstance(function := tree.body[0], ast.FunctionDef)):
        return None
    keywords = [text_of(each.children[0]) for each in given if each.type == "keyword_argument"]
    count = len(given) - len(keywords) + has_receiver(definition)
    try:
        _signature(function.args).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    except ValueError:  # the parameters themselves are wrong, which the compiler says
        pass
    return None


def _signature(listed: ast.arguments) -> inspect.Signature:
    kind = inspect.Parameter
    named = [(each, kind.POSITIONAL_ONLY) for each in listed.posonlyargs]
    positional = [*named, *((each, kind.POSITIONAL_OR_KEYWORD) for each in listed.args)]
    required = len(positional) - len(listed.defaults)
    found = [
        kind(each.arg, how, default=kind.empty if index < required else None)
        for index, (each, how) in enumerate(positional)
    ]
    found += [kind(listed.vararg.arg, kind.VAR_POSITIONAL)] if listed.vararg else []
    for each, default in zip(listed.kwonlyargs, listed.kw_defaults, strict=True):
        found.append(kind(each.arg, kind.KEYWORD_ONLY, default=None if default else kind.empty))
    found += [kind(listed.kwarg.arg, kind.VAR_KEYWORD)] if listed.kwarg else []
    return inspect.Signature(found)
