"""Python's imports and exports."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from deskmate.edits.modules.module import Import, Module, text_of, walk
from deskmate_tools.syntax import parse

SUFFIXES = (".py", "/__init__.py", ".pyi", "/__init__.pyi", ".pyx")

_SCOPES = ("function_definition", "class_definition", "lambda")
_MAKES_NAMES = re.compile(
    r"^def __getattr__\b|\b(globals|locals|vars)\(\)|\bsys\.modules\[", re.MULTILINE
)


def read(path: str, lines: list[str]) -> Module:
    root = parse("python", lines).root_node
    imports = [each for node in walk(root) for each in _imports(node)]
    names = {name for node in walk(root, _SCOPES) for name in bound_by(node)}
    for node in walk(root):
        if node.type == "global_statement":
            names.update(map(text_of, node.named_children))
    is_open = root.has_error or _MAKES_NAMES.search(text_of(root))
    starred = tuple(each.module for each in imports if "*" in each.names)
    return Module(path, lines, root, imports, None if is_open else frozenset(names), starred)


def _imports(node: Node) -> Iterator[Import]:
    named = node.children_by_field_name("name")
    if node.type == "import_statement":
        for each in named:
            module = each.child_by_field_name("name") or each
            alias = each.child_by_field_name("alias")
            yield Import(text_of(module), node, module, alias=text_of(alias or module))
    elif node.type == "import_from_statement" and (
        source := node.child_by_field_name("module_name")
    ):
        names = tuple(text_of(each.child_by_field_name("name") or each) for each in named)
        yield Import(text_of(source), node, source, names or ("*",))


def bound_by(node: Node) -> Iterator[str]:
    field = node.child_by_field_name
    if node.type in ("import_statement", "import_from_statement"):
        for each in node.children_by_field_name("name"):
            yield text_of(each.child_by_field_name("alias") or each).partition(".")[0]
    elif node.type in (*_SCOPES, "named_expression"):
        yield text_of(field("name"))
    elif node.type in ("assignment", "for_statement", "type_alias_statement", "as_pattern"):
        target = field("left") or field("alias")
        parts = walk(target, ("attribute", "subscript")) if target else ()
        yield from (text_of(part) for part in parts if part.type == "identifier")


def relative_stem(importer: str, module: str) -> str:
    """The path, without a suffix, that a module with leading dots stands for."""
    name = module.lstrip(".")
    ups = [".."] * (len(module) - len(name) - 1)
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), *ups, *name.split(".")))
