import pytest
from acp import schema

from deskmate.acp.prompts import prompt_of
from deskmate.acp.updates import step_begun


def attached(root, uri, text="TEXT"):
    resource = schema.TextResourceContents(uri=uri, text=text)
    return prompt_of([schema.EmbeddedResourceContentBlock(resource=resource)], root)


@pytest.mark.parametrize(
    ("uri", "mention"),
    [
        ("{uri}/src/my%20a.py#L3:9", '@"src/my a.py":3-9'),
        ("{uri}/a.py?symbol=f#L3-L9", "@a.py:3-9"),
        ("{uri}/a.py#L4", "@a.py:4-4"),
        ("zed:///agent/file?path=a.py", "@a.py"),
        ("file://.env", "@.env"),
        ("{root}/private/x", "@private/x"),
    ],
)
def test_a_workspaces_file_is_a_mention_however_it_is_spelt(root, uri, mention):
    assert attached(root, uri.format(uri=root.as_uri(), root=root)).text == mention


def test_a_link_to_a_secret_is_not_pasted(root, tmp_path):
    (tmp_path / "notes.txt").symlink_to(tmp_path / ".env")
    prompt = attached(root, (tmp_path / "notes.txt").as_uri())
    assert (prompt.text, "looks like a secret" in prompt.notices[0]) == ("", True)


def test_an_outline_is_not_taken_for_a_long_files_text(root, write):
    write({"long.py": "x = 1\n" * 3000})
    assert attached(root, (root / "long.py").as_uri(), "# Outline").unsaved == {}


@pytest.mark.parametrize("start", [[1, 20], "1", -3, 10**30])
def test_a_models_wrong_argument_is_still_shown(root, start):
    [place] = step_begun("1", "read_file", {"path": "a.py", "start": start}, root).locations
    assert (place.path, place.line) == (str(root / "a.py"), None)
