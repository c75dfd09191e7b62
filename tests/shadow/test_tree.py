import os

import pytest

from deskmate.shadow import contents
from deskmate.shadow.contents import TooLargeError, contents_of
from deskmate.shadow.python_environment import PythonEnvironment
from deskmate.shadow.tree import Shadow
from deskmate_tools.workspace import Workspace
from tests.support.codebases import environment
from tests.support.orders import on_disk

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "A" * 64


@pytest.fixture
def shadow(folders):
    shadow = Shadow(folders.shadows)
    yield shadow
    shadow.close()


def shown(shadow, workspace):
    shadow.update(workspace, contents_of(workspace))
    return on_disk(shadow.root)


def test_it_has_unsaved_and_proposed_text_and_nothing_hidden(shadow, root, write, tmp_path):
    write({"a.py": "1", "b.py": "1", "old/c.py": "1", "data.txt": "1", "key.py": KEY})
    write({".env": "A=1", ".deskmateignore": "pay.py", "pay.py": "1", ".git/config": ""})
    (tmp_path / "away.py").write_text("1")
    (root / "link.py").symlink_to(tmp_path / "away.py")
    unsaved = {root / "a.py": "typed", root / "pay.py": "typed", root / ".env": "typed"}
    workspace = Workspace(root, unsaved).with_changes({"b.py": "proposed", "old/c.py": None})
    expected = {"a.py": "typed", "b.py": "proposed", "data.txt": "1", ".deskmateignore": "pay.py"}
    assert shown(shadow, workspace) == expected


def test_writing_to_it_leaves_the_workspace_alone(shadow, root, write):
    write({"a.py": "1"})
    shown(shadow, Workspace(root))
    (shadow.root / "a.py").write_text("2")
    assert on_disk(root) == {"a.py": "1"}


def test_an_update_touches_only_what_differs(shadow, root, write):
    write({"same.py": "1", "a.py": "1", "p/gone.py": "1", "late.py": "1"})
    listing = Workspace(root).listing
    shown(shadow, Workspace(root))
    first = dict(shadow.written)
    write({"a.py": "22", ".deskmateignore": "late.py"})
    (root / "p/gone.py").unlink()
    assert shown(shadow, Workspace(root, on_disk=listing)) == {"same.py": "1", "a.py": "22"}
    assert [name for name, time in shadow.written.items() if first[name] != time] == ["a.py"]
    assert not (shadow.root / "p").exists()


def test_past_its_limit_data_is_left_out_and_code_is_refused(shadow, root, write, monkeypatch):
    monkeypatch.setattr(contents, "MOST_BYTES", 10)
    write({"a.py": "123456", "small.txt": "1", "large.txt": "12345"})
    assert shown(shadow, Workspace(root)).keys() == {"a.py", "small.txt"}
    write({"b.py": "123456"})
    with pytest.raises(TooLargeError, match="files of code"):
        contents_of(Workspace(root))


def test_the_shadow_of_a_killed_process_is_removed_and_no_other(shadow, folders):
    (folders.shadows / "left" / "tree").mkdir(parents=True)
    Shadow(folders.shadows).close()
    assert [each for each in folders.shadows.iterdir() if each.is_dir()] == [shadow.home]


@pytest.mark.parametrize(
    ("made", "variable", "found"),
    [
        ([".venv", "../active"], "VIRTUAL_ENV", ".venv"),
        (["env"], "", "env"),
        (["../active"], "VIRTUAL_ENV", "../active"),
        (["../active"], "CONDA_PREFIX", "../active"),
        (["backend/.venv"], "", "backend/.venv"),
    ],
)
def test_the_projects_environment_is_found(root, write, monkeypatch, made, variable, found):
    for prefix in made:
        write(environment(prefix))
    if variable:
        monkeypatch.setenv(variable, os.path.normpath(root / "../active"))
    assert PythonEnvironment.of(root).prefix == (root / found).resolve()
