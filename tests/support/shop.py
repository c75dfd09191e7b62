"""A small workspace to ask about."""

FILES = {
    "README.md": "# Shop\nSells hats.\n",
    "shop/server.py": "LISTEN_PORT = 8123\n\n\ndef start_server():\n    listen(LISTEN_PORT)\n",
    "shop/billing.py": (
        "from shop.errors import CardDeclined\n\n\ndef charge_card(card):\n"
        "    if card.expired:\n        raise CardDeclined(card)\n"
    ),
    "shop/errors.py": "class CardDeclined(Exception):\n    status = 402\n",
    "shop/checkout.py": "def finish_order(order):\n    charge_card(order.card)\n",
    "shop/mail.py": "class Mailer:\n    def deliver(self):\n        connect(timeout=45)\n",
}
PORT = "Which port does the server listen on?"
NUMBERED = "".join(f"row_{n} = {n}\n" for n in range(1, 501))


def steps(turn):
    return [(step.tool, *step.arguments.values()) for step in turn.steps]


def cited(turn):
    return [citation.path for citation in turn.citations]
