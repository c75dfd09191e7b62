import os
import subprocess

import pytest


@pytest.fixture
def git(root, monkeypatch):
    """Runs git in the workspace, which it makes a repository. No config of the user's is read."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def git(*arguments):
        author = ["-c", "user.name=A", "-c", "user.email=a@example.invalid"]
        subprocess.run(["git", *author, *arguments], cwd=root, check=True, capture_output=True)

    git("init", "--initial-branch=main")
    return git


@pytest.fixture
def commit(git, write):
    def commit(files):
        write(files)
        git("add", "--all")
        git("commit", "--message=Change")

    return commit
