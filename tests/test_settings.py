import pytest

from deskmate.errors import UsageError
from deskmate.settings import load_settings


@pytest.fixture
def load(folders):
    def load(content):
        folders.settings.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(folders.settings)

    return load


def test_the_environment_wins_over_the_file(load, monkeypatch):
    monkeypatch.setenv("DESKMATE_WINDOW", "2048")
    settings = load("window = 4096\nseed = 7")
    assert (settings.window, settings.seed) == (2048, 7)


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load('\ufeff# é\r\n\r\nmodel = "é.gguf"\r\n').model == "é.gguf"


def test_a_workspace_dotenv_sets_nothing(load, write, root, monkeypatch):
    write({".env": "DESKMATE_MODEL=theirs", "settings.toml": 'model = "theirs"'})
    monkeypatch.chdir(root)
    assert load("").model is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("temprature = 1", "Did you mean `temperature`"),
        ('window = "big"', "`window` in .* valid integer"),
        ("top_p = 2", "`top_p` in .* less than or equal to 1"),
        ("model = qwen", "line 1"),
        ("seed = 1".encode("utf-16"), "Save it as UTF-8"),
        ('endpoint = "localhost:8080"', "must look like http"),
        ('endpoint = "http://me:hunter2@localhost/v1"', "(?s)^(?!.*hunter2).*no credentials"),
    ],
)
def test_a_wrong_setting_is_named(load, content, message):
    with pytest.raises(UsageError, match=message):
        load(content)


def test_a_misspelt_variable_is_named(load, monkeypatch):
    monkeypatch.setenv("DESKMATE_MODLE", "x")
    with pytest.raises(UsageError, match="Did you mean DESKMATE_MODEL"):
        load("")
