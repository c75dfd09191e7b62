"""One workspace's threads."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from deskmate_memory.database import transaction
from deskmate_memory.records import Cut, StoredTurn, ThreadSummary


@dataclass(frozen=True)
class Recent:
    """A thread from its cut onwards, by turn number."""

    turns: dict[int, StoredTurn]
    cut: Cut


class Threads:
    def __init__(self, folder: Path, workspace: Path | None) -> None:
        key = hashlib.sha256(bytes(workspace.resolve())).hexdigest()[:16] if workspace else "none"
        self.file = folder / f"{key}.sqlite"

    @staticmethod
    def new_name() -> str:
        return f"{time.strftime('%m%d')}-{secrets.token_hex(3)}"

    def summaries(self) -> list[ThreadSummary]:
        """The latest first."""
        with transaction(self.file) as database:
            rows = database.execute(
                "SELECT name, title, turns, updated FROM threads ORDER BY updated DESC"
            ).fetchall()
        return [ThreadSummary(name=r[0], title=r[1], turns=r[2], updated=r[3]) for r in rows]

    def turns(self, thread: str, first: int = 0) -> dict[int, StoredTurn]:
        with transaction(self.file) as database:
            rows = database.execute(
                "SELECT number, record FROM turns WHERE thread = ? AND number >= ? ORDER BY number",
                [thread, first],
            ).fetchall()
        return {number: StoredTurn.model_validate_json(record) for number, record in rows}

    def recent(self, thread: str) -> Recent:
        with transaction(self.file) as database:
            row = database.execute(
                "SELECT kept_from, whole_from FROM threads WHERE name = ?", [thread]
            ).fetchone()
        cut = Cut(kept_from=row[0], whole_from=row[1]) if row else Cut()
        return Recent(self.turns(thread, cut.kept_from), cut)

    def find(self, key: str) -> StoredTurn | None:
        with transaction(self.file) as database:
            row = database.execute("SELECT record FROM turns WHERE key = ?", [key]).fetchone()
        return StoredTurn.model_validate_json(row[0]) if row else None

    def record_outcome(self, proposal: str, outcome: str) -> None:
        with transaction(self.file) as database:
            database.execute(
                "UPDATE turns SET record = json_set(record, '$.proposal.outcome', ?) WHERE key = ?",
                [outcome, proposal],
            )

    def append(
        self, thread: str, turn: StoredTurn, cut: Cut | None = None, key: str | None = None
    ) -> None:
        """Makes the thread if it is new. Without a cut, the thread keeps the one it has.

        A turn can be found again by its key, which for a turn with a proposal is that one's id.
        """
        now, title = time.time(), " ".join(turn.question.split())[:80]
        with transaction(self.file) as database:
            [(count,)] = database.execute(
                """INSERT INTO threads VALUES (?, ?, 1, ?, 0, 0) ON CONFLICT DO UPDATE
                   SET turns = turns + 1, updated = excluded.updated RETURNING turns""",
                [thread, title, now],
            )
            database.execute(
                "INSERT INTO turns VALUES (?, ?, ?, ?, ?)",
                [
                    thread,
                    count - 1,
                    now,
                    turn.model_dump_json(),
                    turn.proposal.id if turn.proposal else key,
                ],
            )
            if cut:
                database.execute(
                    "UPDATE threads SET kept_from = ?, whole_from = ? WHERE name = ?",
                    [cut.kept_from, cut.whole_from, thread],
                )
