"""JavaScript's and TypeScript's imports and exports, as ES modules and as CommonJS."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from deskmate.edits.modules.module import Import, Module, text_of, walk
from deskmate_tools.syntax import language_of, parse

LANGUAGES = ("javascript", "typescript", "tsx")

_SUFFIXES = (".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".json", ".vue")
_PATTERN_NAMES = ("identifier", "shorthand_property_identifier_pattern", "type_identifier")
_USES = ("identifier", "shorthand_property_identifier", "type_identifier")


def read(path: str, lines: list[str]) -> Module:
    root = parse(language_of(path) or "", lines).root_node
    imports = [found for node in walk(root) if (found := _import(node))]
    statements = [node for node in root.named_children if node.type == "export_statement"]
    is_es_module = statements or not (
        path.endswith((".js", ".cjs", ".jsx", ".d.ts")) or "exports" in text_of(root)
    )
    exports = _exported(statements) if is_es_module else _assigned(root)
    starred = tuple(each.module for each in imports if "*" in each.names)
    return Module(path, lines, root, imports, None if root.has_error else exports, starred)


def candidates(importer: str, module: str) -> list[str]:
    """The files that a relative specifier may mean. TypeScript spells `a.ts` as `a.js`."""
    path = posixpath.normpath(
        posixpath.join(posixpath.dirname(importer), re.split("[?#]", module)[0])
    )
    stems = [path, re.sub(r"\.[cm]?jsx?$", "", path), posixpath.normpath(f"{path}/index")]
    with_suffix = (stem + suffix for stem in dict.fromkeys(stems) for suffix in _SUFFIXES)
    return [path, *with_suffix, posixpath.normpath(f"{path}/package.json")]


def declared(root: Node, *, inside: bool = False) -> set[str]:
    """Every name that a file binds, in whatever scope. `inside` leaves out a function's own."""
    names = set()
    for node in walk(root):
        field = node.child_by_field_name
        binders = [field("parameter"), field("parameters")]
        if node.type == "import_specifier":
            binders.append(field("alias") or field("name"))
        elif node.type in ("import_clause", "namespace_import"):
            binders += [child for child in node.named_children if child.type == "identifier"]
        elif node.type == "for_in_statement":
            binders.append(field("left"))
        elif not (
            node.type.startswith(("export_", "jsx_", "generic_type")) or (inside and node == root)
        ):
            binders.append(field("name"))
        names |= {name for binder in binders if binder for name in _names_in(binder)}
    return names


def undeclared(root: Node) -> set[str]:
    """Globals are among them, so only a name that is known to need an import says anything."""
    passed_on = [n for n in root.named_children if n.child_by_field_name("source")]
    nodes = (n for top in root.named_children if top not in passed_on for n in walk(top))
    used = (
        n
        for n in nodes
        if n.type in _USES and n.parent and n != n.parent.child_by_field_name("alias")
    )
    return set(map(text_of, used)) - declared(root)


def _import(node: Node) -> Import | None:
    field = node.child_by_field_name
    if node.type in ("import_statement", "export_statement") and (source := field("source")):
        parts = list(walk(node))
        names = [text_of(p.child_by_field_name("name")) for p in parts if "_specifier" in p.type]
        if any(p.type == "import_clause" and p.children[0].type == "identifier" for p in parts):
            names.append("default")
        if any(child.type == "*" for child in node.children):
            names.append("*")
        whole = next((p.named_children[0] for p in parts if p.type == "namespace_import"), None)
        return Import(text_of(source)[1:-1], node, source, tuple(names), text_of(whole) or None)
    if node.type != "call_expression" or text_of(field("function")) not in ("require", "import"):
        return None
    arguments = field("arguments")
    if not arguments or [each.type for each in arguments.named_children] != ["string"]:
        return None
    source, holder = arguments.named_children[0], node.parent
    module, is_required = text_of(source)[1:-1], text_of(field("function")) == "require"
    bound = holder and holder.type == "variable_declarator" and holder.child_by_field_name("name")
    if is_required and holder and holder.type == "member_expression":
        return Import(module, node, source, (text_of(holder.child_by_field_name("property")),))
    if not (bound and holder and holder.parent and is_required):
        return Import(module, node, source)
    if bound.type == "identifier":
        return Import(module, holder.parent, source, alias=text_of(bound))
    keys = (each.child_by_field_name("key") or each for each in bound.named_children)
    return Import(
        module, holder.parent, source, tuple(text_of(k) for k in keys if "property" in k.type)
    )


def _exported(statements: list[Node]) -> frozenset[str] | None:
    names = set()
    for statement in statements:
        kinds = {child.type for child in statement.children}
        if "=" in kinds:
            return None
        if "default" in kinds:
            names.add("default")
        elif declaration := statement.child_by_field_name("declaration"):
            names |= _top_names(declaration)
        for part in walk(statement, ("statement_block", "class_body")):
            if part.type == "export_specifier":
                names.add(text_of(part.child_by_field_name("alias") or part.named_children[0]))
            elif part.type == "namespace_export":
                names.add(text_of(part.children[-1]))
    return frozenset(names)


def _top_names(declaration: Node) -> set[str]:
    if name := declaration.child_by_field_name("name"):
        return set(_names_in(name))
    return {name for child in declaration.named_children for name in _top_names(child)}


def _assigned(root: Node) -> frozenset[str] | None:
    """Known only where `exports` gets plain names, and is used in no other way."""
    names, is_module = {"default"}, False
    for node in walk(root):
        if (
            node.type not in ("identifier", "member_expression")
            or node.end_byte - node.start_byte > 14
        ):
            continue
        if text_of(node) not in ("exports", "module.exports") or not (parent := node.parent):
            continue
        is_module, value = True, parent.child_by_field_name("right")
        if parent.type == "member_expression":
            names.add(text_of(parent.child_by_field_name("property")))
        elif value and value.type == "object" and parent.parent and parent.parent.parent == root:
            for entry in value.named_children:
                key = entry.child_by_field_name("key") or entry.child_by_field_name("name") or entry
                if key.type in ("spread_element", "computed_property_name"):
                    return None
                names.add(text_of(key).strip("'\""))
        else:
            return None
    return frozenset(names) if is_module else None


def _names_in(pattern: Node) -> Iterator[str]:
    """Not those of types and default values."""
    if pattern.type in _PATTERN_NAMES:
        yield text_of(pattern)
    elif only := pattern.child_by_field_name("pattern") or pattern.child_by_field_name("left"):
        yield from _names_in(only)
    else:
        for child in pattern.named_children:
            yield from _names_in(child)
