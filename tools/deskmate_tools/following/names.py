"""Finds the definition that a name means where it is used. In doubt, it finds none."""

import contextlib
import posixpath
import re
from dataclasses import dataclass, field

from deskmate_tools.errors import ToolError
from deskmate_tools.search.imports import imports_in, module_of
from deskmate_tools.search.kinds import Kind, kind_of
from deskmate_tools.search.searcher import Searcher
from deskmate_tools.spans import Span
from deskmate_tools.syntax import Definition, definitions, language_of, parse

OWN_OBJECT = ("self", "this", "cls", "Self")

_IMPORT_BY_NAME = ("python", "javascript", "typescript", "tsx")
_OF_BUILT_IN_TYPES = frozenset([*dir(dict), *dir(list), *dir(str), *dir(set)]).union(
    """read write close flush match search group push shift slice splice map filter forEach test
    exec then catch call apply bind has delete concat includes toString log debug info warn warning
    error on emit next send start run wait lock unlock len iter clone unwrap""".split()  # noqa: SIM905
)
_MOST_BASES = 8


@dataclass(frozen=True)
class Defined:
    path: str
    title: str
    definition: Definition = field(compare=False)
    lines: list[str] = field(compare=False)

    @property
    def name(self) -> str:
        return re.split(r"[.:]", self.title)[-1]

    @property
    def owner(self) -> str:
        """Its class, or the object that it is assigned to."""
        parts = re.split(r"[.:]+", self.title)[:-1]
        return next((p for p in reversed(parts) if p not in ("prototype", "exports", "module")), "")

    @property
    def is_method(self) -> bool:
        return bool(self.owner) or self.definition.node.type == "method_declaration"

    @property
    def span(self) -> Span:
        last = min(self.definition.end_line, len(self.lines))
        return Span.of(self.path, self.lines, self.definition.line, last)

    @property
    def head(self) -> Span:
        return Span.of(self.path, self.lines, self.definition.head, self.definition.head)


class Names:
    """Reads each file once, so make one for each request."""

    def __init__(self, searcher: Searcher) -> None:
        self.searcher = searcher
        self._files: dict[str, list[Defined]] = {}
        self._imported: dict[str, set[str]] = {}

    def in_file(self, path: str) -> list[Defined]:
        """Of overloads, only the last."""
        if path not in self._files:
            self._files[path] = []
            with contextlib.suppress(ToolError):  # gone since it was indexed
                lines, language = self.searcher.workspace.lines(path), language_of(path)
                found = definitions(parse(language, lines)) if language else []
                self._files[path] = [
                    *{d.title: Defined(path, d.title, d, lines) for d in found}.values()
                ]
        return self._files[path]

    def around(self, path: str, line: int) -> list[Defined]:
        """The outermost first."""
        return [d for d in self.in_file(path) if d.definition.line <= line <= d.definition.end_line]

    def called(self, name: str) -> list[Defined]:
        """`name` may be dotted. The likeliest comes first: source, no method, and long."""
        *_, owner, last = re.split(r"\.|::", "." + name.strip().removesuffix("()"))
        paths = dict.fromkeys(path for path, _ in self.searcher.defining(last))
        found = [each for path in paths for each in self.in_file(path) if each.name == last]
        found = [each for each in found if not each.path.endswith((".pyi", ".d.ts"))]
        found = [each for each in found if owner and _is_like(owner, each)] or found
        return sorted(
            found,
            key=lambda d: (kind_of(d.path) != Kind.SOURCE, d.is_method, -len(d.span.text)),
        )

    def imported_by(self, path: str) -> set[str]:
        if path not in self._imported:
            spelt = imports_in(path, "\n".join(self.searcher.workspace.lines(path)))
            self._imported[path] = {p for each in spelt for p in self.searcher.modules.named(each)}
        return self._imported[path]

    def lineage(self, start: Defined) -> list[Defined]:
        """A class and those of its bases that the workspace defines, the nearest first."""
        found = [start]
        for each in found:
            body, node = each.definition.body, each.definition.node
            header = (node.text or b"")[: body.start_byte - node.start_byte if body else 0]
            for receiver, name in re.findall(r"(?:(\w+)\.)?\b(_*[A-Z]\w*)", header.decode())[1:]:
                base = self.meant(name, receiver, each.path, each.definition.head)
                if base and base not in found and len(found) < _MOST_BASES:
                    found.append(base)
        return found

    def own_classes(self, path: str, line: int) -> list[Defined]:
        classes = [each for each in self.around(path, line) if not each.definition.is_function]
        return self.lineage(classes[-1]) if classes else []

    def meant(self, name: str, receiver: str, path: str, line: int) -> Defined | None:
        """By `receiver.name`, or by the bare name, on that line."""
        found = [
            each
            for each in self.called(name)
            if _are_related(path, each.path)
            and (each.path == path or kind_of(each.path) in (Kind.SOURCE, kind_of(path)))
        ]
        if not found:
            return None if receiver else self._whole_module(name, path)
        if receiver in (*OWN_OBJECT, "super"):
            return self._inherited(found, path, line, skips_own=receiver == "super")
        if receiver:
            return self._of_object(found, receiver, path)
        is_by_name = language_of(path) in _IMPORT_BY_NAME
        plain = [each for each in found if not each.is_method]
        if not plain:
            return None if is_by_name else self._inherited(found, path, line, skips_own=False)
        is_seen = not is_by_name or self._is_imported(name, path)
        return self._nearest([each for each in plain if is_seen or each.path == path], path)

    def _inherited(
        self, found: list[Defined], path: str, line: int, *, skips_own: bool
    ) -> Defined | None:
        classes = self.own_classes(path, line)
        if not classes:  # a prototype's, or a Go type's
            return self._nearest([each for each in found if each.is_method], path)
        owners = [(each.path, each.name) for each in classes[skips_own:]]
        return next((d for owner in owners for d in found if (d.path, d.owner) == owner), None)

    def _of_object(self, found: list[Defined], receiver: str, path: str) -> Defined | None:
        text = "\n".join(self.searcher.workspace.lines(path))
        made = rf"\b{re.escape(receiver)}\s*(?::=|[:=])\s*(?:new |&)?(?:\w+\.)?([A-Z]\w*)"
        kinds = set(re.findall(made, text))
        known = [each for each in found if each.owner in kinds]
        if known := known or [each for each in found if _is_like(receiver, each)]:
            return self._nearest(known, path)
        is_telling = len(found) == 1 and found[0].name not in _OF_BUILT_IN_TYPES
        is_foreign = self._is_imported(receiver, path) and not self.searcher.defining(receiver)
        is_imported = found[0].path in self.imported_by(path)
        is_module = receiver in _stem(found[0].path) or not is_foreign
        is_a_member = is_imported and (is_module or self._is_alias(receiver, path))
        if is_telling and (is_a_member or (found[0].is_method and not is_foreign)):
            return found[0]
        return None

    def _is_alias(self, name: str, path: str) -> bool:
        """For one of the workspace's own modules, as far as its spelling tells."""
        text, word = "\n".join(self.searcher.workspace.lines(path)), re.escape(name)
        return bool(re.search(rf"\b{word}\b.*['\"]\.|from \..* as {word}\b", text))

    def _nearest(self, found: list[Defined], path: str) -> Defined | None:
        folder = posixpath.dirname(path)
        for group in (
            [each for each in found if each.path == path],
            [each for each in found if each.path in self.imported_by(path)],
            [each for each in found if posixpath.dirname(each.path) == folder],
            found,
        ):
            if group:
                return group[0] if len(group) == 1 else None
        return None

    def _is_imported(self, name: str, path: str) -> bool:
        """Else it is built in, or a local variable."""
        text = "\n".join(self.searcher.workspace.lines(path))
        word = re.escape(name)
        statement = rf"\bimport\b(?:[^\n(){{]*|[^\n(){{]*[({{][^)}}]*)\b{word}\b"
        return bool(re.search(rf"{statement}|\b{word}\b[\w\s,}}]*= *require\(", text))

    def _whole_module(self, name: str, path: str) -> Defined | None:
        """A script's function may have no name but its file's."""
        files = [p for p in self.imported_by(path) if _stem(p).replace("-", "") == name.lower()]
        exported = (d for p in files for d in self.in_file(p) if d.title == "module.exports")
        return next(exported, None)


def _stem(path: str) -> str:
    return posixpath.basename(module_of(path)).lower()


def _is_like(receiver: str, found: Defined) -> bool:
    """Whether it is named after the definition's class, file or package."""
    spelt = receiver.replace("_", "").lower()
    if found.owner:
        return len(spelt) > 2 and found.owner.replace("_", "").lower().endswith(spelt)
    folder = posixpath.basename(posixpath.dirname(found.path))
    return receiver.lower() in (_stem(found.path), folder.lower())


def _are_related(path: str, other: str) -> bool:
    languages = {language_of(path), language_of(other)}
    return len(languages) == 1 or languages <= {*_IMPORT_BY_NAME[1:]} or languages == {"c", "cpp"}
