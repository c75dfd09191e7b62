"""A small workspace to change, and ways to look at the change."""

EVENTS = 'ORDER_PAID = "paid"\nORDER_SENT = "sent"\n\n\ndef fire(event, order):\n    print(event)\n'
ORDERS = (
    "from shop.events import ORDER_PAID, fire\n\n\n"
    "def pay_order(order):\n    fire(ORDER_PAID, order)\n\n\n"
    "def hold_order(order):\n    order.held = True\n"
)
FILES = {
    "shop/__init__.py": (
        'from .events import ORDER_PAID, ORDER_SENT\n\n__all__ = ["ORDER_PAID", "ORDER_SENT"]\n'
    ),
    "shop/events.py": EVENTS,
    "shop/orders.py": ORDERS,
    "tests/test_orders.py": (
        "from shop.orders import pay_order\n\n\ndef test_paying():\n    assert not pay_order(1)\n"
    ),
}


def after(turn):
    """Each file of the proposal. None for one that is deleted."""
    return {file.path: None if file.is_deleted else file.after for file in turn.proposal.files}


def on_disk(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes().decode() for path in files}
