"""`calculate`: arithmetic on a syntax tree, with every value bounded."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

from deskmate_tools.errors import ToolError

_LONGEST = 500
_MOST_BITS = 4096

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Pow: operator.pow, ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_,
    ast.USub: operator.neg, ast.UAdd: operator.pos,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs, "min": min, "max": max,
    "round": lambda value, digits=None: round(value, digits and max(-300, min(digits, 300))),
    "sqrt": math.sqrt, "exp": math.exp, "log": math.log, "log2": math.log2, "log10": math.log10,
    "floor": math.floor, "ceil": math.ceil, "sin": math.sin, "cos": math.cos, "tan": math.tan,
}  # fmt: skip
_CONSTANTS = {"pi": math.pi, "e": math.e}


def calculate(expression: str) -> str:
    if len(expression) > _LONGEST:
        raise ToolError(f"The expression is longer than {_LONGEST} characters.")
    source = expression.strip().replace("^", "**").replace("×", "*").replace("÷", "/")
    try:
        value = _evaluate(ast.parse(source, mode="eval").body)
    except ZeroDivisionError:
        raise ToolError("Division by zero.") from None
    except OverflowError:
        raise ToolError("The result is too large.") from None
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise ToolError(
            f"That is not arithmetic. Use numbers, + - * / // % ** and {', '.join(_FUNCTIONS)}."
        ) from None
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(value) | float(value)):
            result: float = value
        case ast.Name(name) if name in _CONSTANTS:
            result = _CONSTANTS[name]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            a, b = _evaluate(left), _evaluate(right)
            if isinstance(op, ast.Pow | ast.LShift) and isinstance(a, int) and b > _MOST_BITS:
                raise OverflowError
            result = _OPERATORS[type(op)](a, b)
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*map(_evaluate, arguments))
        case _:
            raise ValueError
    if result.bit_length() > _MOST_BITS if isinstance(result, int) else not math.isfinite(result):
        raise OverflowError
    return result
