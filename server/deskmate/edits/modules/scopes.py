"""Whether a name is a function's own, and so hides that of the file."""

from tree_sitter import Node

from deskmate.edits.modules import python, script
from deskmate.edits.modules.module import text_of, walk

_PYTHON_SCOPES = ("function_definition", "lambda")
_SCRIPT_SCOPES = (
    "function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
)


def is_shadowed(node: Node) -> bool:
    name, scope = text_of(node), node.parent
    while scope:
        if (scope.type in _PYTHON_SCOPES and _binds(scope, name)) or (
            scope.type in _SCRIPT_SCOPES and name in script.declared(scope, inside=True)
        ):
            return True
        scope = scope.parent
    return False


def _binds(function: Node, name: str) -> bool:
    parameters, body = (function.child_by_field_name(part) for part in ("parameters", "body"))
    for parameter in parameters.named_children if parameters else ():
        if text_of(next((n for n in walk(parameter) if n.type == "identifier"), None)) == name:
            return True
    nodes = [n for n in (walk(body, _PYTHON_SCOPES) if body else ()) if "import" not in n.type]
    is_global = any(n.type == "global_statement" and name in text_of(n) for n in nodes)
    return not is_global and any(name in python.bound_by(each) for each in nodes)
