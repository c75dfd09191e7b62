"""What is never read, and what search leaves out as git does."""

import unicodedata

import pytest

from deskmate.assistant.prompt.focus import open_focus
from deskmate.assistant.turn.request import Focus
from deskmate_tools.errors import ToolError
from deskmate_tools.workspace import Workspace

AGE_KEY = "# public key: age1abc\nAGE-SECRET-KEY-1" + "QPZRY9X8GF" * 5 + "\n"


def is_read(root, name):
    try:
        return bool(Workspace(root).lines(name))
    except ToolError as error:
        assert "never read" in str(error)
        return False


@pytest.mark.parametrize(
    "name",
    [
        "terraform.tfstate.backup", "terraform.tfstate.1700000000.backup", "prod.env.bak", "#.env#",
        ".#prod.env", "..env.swp", "server.key~", "server.pem.2024-01-31", "secrets.yaml",
        "secrets.yaml.orig", "secrets (1).json", "client_secret_12.apps.example.json",
        "db-credentials.toml", ".docker/config.json", ".docker/config.json.old", "prod.tfvars",
        "vault/keep.py", "plan.md~", "plan.md.bak", "#plan.md#", ".plan.md.swp", "plan copy.md",
        "clientSecret.json", "prod.env.bak1", "secrets.yaml.disabled", "server.pem.txt",
        "vault.bak/a.py", "plan_backup_2024.md",
        "Plan - Copy.md", unicodedata.normalize("NFD", "données/a.py"), "résumé.txt",
    ],
)  # fmt: skip
def test_hidden(root, write, name):
    rules = "vault/\n!vault/keep.py\nplan.md\ndonnées/\n" + unicodedata.normalize(
        "NFD", "résumé.txt"
    )
    write({".deskmateignore": rules, name: "text"})
    assert not is_read(root, name)
    assert Workspace(root).listing.paths == [".deskmateignore"]


@pytest.mark.parametrize(
    "name",
    ["secrets.py", "docs/secrets.md", "credentials/api.go", "config.json", ".env.example",
     "secretary.json", "build.gradle", "open/keep.py", "plan.md.py", "build_2",
     "reset_password.xml", "en/password.json", "secret-scan.yml", "bin/rotate-secrets",
     "secrets.yaml.example"],
)  # fmt: skip
def test_not_hidden(root, write, name):
    write({".deskmateignore": "build\nopen/*\n!open/keep.py\nplan.md", name: "text"})
    assert is_read(root, name)


def test_an_age_key_is_hidden_by_its_text(root, write):
    write({"keys.txt": AGE_KEY})
    assert not is_read(root, "keys.txt")


def test_a_workspace_inside_a_secret_folder_is_all_secret(root, write):
    write({".kube/config": "text"})
    assert not is_read(root / ".kube", "config")


@pytest.mark.parametrize("start", ["# café\n".encode("cp1252"), "\ufeff".encode()])
@pytest.mark.parametrize("rules", [".gitignore", "src/.gitignore", ".git/info/exclude"])
def test_rules_in_another_encoding_hold(root, write, start, rules):
    write({rules: start + b"private/\n*.log\n!keep.log\n", ".git/HEAD": ""})
    write(dict.fromkeys(["src/private/a.py", "src/a.log", "src/keep.log", "src/a.py"], "text"))
    listed = [path for path in Workspace(root).listing.paths if "gitignore" not in path]
    assert listed == ["src/a.py", "src/keep.log"]


def test_a_worktree_obeys_the_main_clones_exclude_file(root, git, commit, write, tmp_path):
    commit({"a.py": "1"})
    write({".git/info/exclude": "private/\n"})
    git("worktree", "add", str(linked := tmp_path / "linked"))
    (linked / "private").mkdir()
    (linked / "private/b.py").write_text("2")
    assert Workspace(linked).listing.paths == ["a.py"]


def test_a_link_with_a_secrets_name_is_hidden(root, write):
    write({"local.txt": "KEY=1"})
    (root / ".env").symlink_to("local.txt")
    assert (is_read(root, "local.txt"), is_read(root, ".env")) == (True, False)


def test_no_selection_is_read_from_a_link_to_a_secret_or_from_a_key(tmp_path):
    (link := tmp_path / "notes.txt").symlink_to(".env")
    for focus in (Focus("notes.txt", link, "KEY=1", (1, 1)), Focus("new", None, AGE_KEY, (2, 2))):
        with pytest.raises(ToolError, match="looks like a secret"):
            open_focus(focus, None)
