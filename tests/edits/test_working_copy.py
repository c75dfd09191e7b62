from deskmate.edits.proposal import Source
from deskmate.edits.working_copy import WorkingCopy

A, B = Source("a", "a", "A\n"), Source("b", "b", "B\n")


def test_a_file_that_is_back_as_it_was_is_no_change():
    assert WorkingCopy().written(A, ["X"]).written(A, ["A"]).changes() == []


def test_a_move_onto_a_deleted_files_name_is_still_a_move():
    changes = WorkingCopy().deleted(B).renamed(A, B).changes()
    assert {c.source.name: (c.operation, c.result) for c in changes} == {
        "a": ("rename", "A\n"),
        "b": ("delete", ""),
    }
