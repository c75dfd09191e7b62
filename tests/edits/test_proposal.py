import subprocess

import pytest

from deskmate.edits.alignment import shift
from deskmate.edits.checks import RejectedError, check_change, propose
from deskmate.edits.proposal import FileChange, Source
from deskmate.edits.text import Lines


def change(name, text, new, **more):
    source = Source(name, "", text, **more)
    return FileChange(source, (Lines(0, len(source.lines), tuple(new.split("\n"))),))


@pytest.mark.parametrize(
    ("name", "before", "new", "after"),
    [
        ("crlf.txt", b"a\r\nb\r\n", "a\nx\ny", b"a\r\nx\r\ny\r\n"),
        ("mixed.txt", b"a\nb\r\nc\r\n", "a\nb\nx", b"a\nb\r\nx\r\n"),
        ("bom.txt", b"\xef\xbb\xbfa\nb\n", "x\nb", b"\xef\xbb\xbfx\nb\n"),
        ("open.txt", b"a\nb", "a\nb\nc", b"a\nb\nc"),
        ("my é #1.txt", b"a\x0cb\nc", "a\x0cb", b"a\x0cb"),
        ("sub/new.txt", None, "a", b"a\n"),
    ],
)
def test_git_applies_the_diff_and_untouched_bytes_stay(root, write, name, before, new, after):
    write({name: before} if before else {})
    text, has_bom = (before or b"").decode("utf-8-sig"), (before or b"").startswith(b"\xef")
    diff = change(name, text, new, exists=bool(before), has_bom=has_bom).diff()
    subprocess.run(
        ["git", "apply", "--whitespace=nowarn"], cwd=root, input=diff.encode(), check=True
    )
    assert (root / name).read_bytes() == after


@pytest.mark.parametrize(
    ("now", "moved"),
    [("x a T b T c", 1), ("a T b T c x", 0), ("x a T b t c", 1), ("a t b T c", None),
     ("x a t b T c x", None), ("x a b T c x", None), ("x a T b T c x", 1)],
)  # fmt: skip
def test_a_target_is_never_mistaken_for_its_twin(now, moved):
    assert shift(list("aTbTc"), now.split(), 1, 2) == moved


@pytest.mark.parametrize(
    ("name", "old", "new", "why"),
    [
        ("a.py", "x = 1\n", "x = (", "does not compile"),
        ("a.py", "x = 1\n", "return 1", "does not compile"),
        ("a.py", "x = 1\n", "x = 1", "same as the original"),
        ("a.js", "f(1)\n", "f(1", "syntax error"),
        ("a.py", "a = 1\nb = 2\n", "a = 3\n# ... rest unchanged", "leaves code out"),
        ("a.py", "a = 1\nb = 2\nc = 3\n", "a = 1\n...", "leaves code out"),
        ("a.toml", "a = 1\n", "a = 2\n```", "markup"),
        ("a.txt", "<<<<<<< b\n1\n=======\n2\n>>>>>>> a\n", "2\n>>>>>>> a", "merge conflict"),
        ("a.md", "<<<<<<< b\n1\n=======\n2\n>>>>>>> a\n", "1\n=======\n2", "merge conflict"),
        ("a.json", '{"a": 1 "b": 2}\n', '{"a": 1 "b": 2', "does not parse"),
        ("a.json", '// c\n{"a": 1,}\n', '// c\n{"a": }', "does not parse"),
        ("a.toml", "a = \n", "a = [", "does not parse"),
        ("a.json", "[1]\n", "[1,]", "does not parse"),
    ],
)
def test_a_bad_result_is_rejected(name, old, new, why):
    with pytest.raises(RejectedError, match=why):
        check_change(change(name, old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.py", "x = (\ny = z\n", "x = (\ny = 2"),
        ("a.py", "x = z\n", "x = z + 1"),
        ("a.py", "x = 1\n", "# The rest of the file depends on this\nx = 1"),
        ("a.js", "f(a)\n", "f(...rest, [...b]) // the other way"),
    ],
)
def test_old_faults_and_ordinary_dots_are_no_reason_to_reject(name, old, new):
    check_change(change(name, old, new))
    assert propose([change(name, old, new)]).problems == ()


def test_a_large_deletion_is_flagged():
    old = "".join(f"x{n} = {n}\n" for n in range(200))
    [warning] = propose([change("a.py", old, "a = 1\nb = 2")]).warnings
    assert warning.startswith("Large deletion: 198 of 200")
