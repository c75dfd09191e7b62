"""What looks like a secret, by its name or its text, and what is a backup copy of what."""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath

from deskmate_tools.syntax import language_of

_NAMES = (
    ".env*", "*.env", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.ppk",
    "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.keytab", "*.kdbx", "*.ovpn", "*.tfstate",
    "*.tfvars", "*.tfvars.json", ".terraformrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass",
    ".my.cnf", ".htpasswd", ".dockercfg", ".s3cfg", ".boto", ".vault-token", "kubeconfig",
    "*.kubeconfig", "auth.json", "service[-_]account*.json",
)  # fmt: skip
_NAME = re.compile("|".join(map(fnmatch.translate, _NAMES)))
# A file of data that says what it holds. Code and prose of such a name are about secrets.
_SAYS_SO = re.compile(
    r"\.?(secrets?|credentials?|passwords?)|\.?[^.]*\.(secrets?|password)|.*password\.txt"
    r"|([^.]*(secrets?|credentials?|passwords)|(secrets|credentials|client_secret)[_-][^.]*)"
    r"(\..*)?\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|csv)"
)
_EXAMPLES = (".example", ".sample", ".template", ".dist", ".pub", ".md", ".rst", ".html", ".adoc")
_FOLDERS = {".ssh", ".gnupg", ".aws", ".azure", ".kube", ".env", ".secrets"}
_IN_FOLDERS = {(".docker", "config.json"), ("gh", "hosts.yml"), (".m2", "settings.xml")}
_PARENTS = {folder for folder, _ in _IN_FOLDERS}

_MARK = r"(?:bak|backup|bkp?|old|orig|saved?|prev|tmp|temp|copy|sw[a-p]|rej)\d*"
_COPIES = tuple(
    re.compile(pattern)
    for pattern in (
        r"#(.+)#()",
        r"(?:\.#|copy of )(.+)()",
        r"\.(.+)\.sw[a-p]()",
        r"(.+?)(?:\.~\d+)?~+()",
        rf"(.+?)(?:[._ -]{_MARK}|\.\d+|[._ -]\d{{4}}[\d_:t-]*)()",
        r"(.+?)(?: - copy| copy(?: \d+)?| ?\(\d+\)"
        r"|[._-](?:bak|backup|old|orig|copy)[\d_-]*)(\.\w+)",
    )
)
_KEYS = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]{0,200}?[A-Za-z0-9+/]{40}"
    r"|AGE-SECRET-KEY-(PQ-)?1[0-9A-Z]{20}"
    r"|Private-Lines: \d+\s+[A-Za-z0-9+/]{40}"
)


def is_secret(path: PurePath) -> bool:
    *folders, name = (part.lower() for part in path.parts or ("",))
    return is_secret_in(folders, name)


def is_secret_in(folders: Sequence[str], name: str) -> bool:
    """For a walk, which has no time to make a path of each file. All is in lower case."""
    parent = folders[-1] if folders and folders[-1] in _PARENTS else ""
    return not _FOLDERS.isdisjoint(folders) or _is_secret_name(parent, name)


@lru_cache(maxsize=20_000)
def _is_secret_name(parent: str, name: str) -> bool:
    names = [name, *originals(name)]
    if not name.endswith(_EXAMPLES) and not language_of(name):  # as in `prod.env.disabled`
        parts = name.split(".")
        names += (".".join(parts[:count]) for count in range(2, len(parts)))
    return any(_is_named_so(each) or (parent, each) in _IN_FOLDERS for each in names)


def originals(name: str) -> Iterator[str]:
    """The names of which this one, in lower case, may be an editor's or a person's copy."""
    for _ in range(4):
        if not (match := next(filter(None, (form.fullmatch(name) for form in _COPIES)), None)):
            return
        yield (name := match[1] + match[2])


def holds_private_key(text: str) -> bool:
    """The test of the plain words is many times quicker than the pattern's."""
    has_words = "PRIVATE KEY" in text or "AGE-SECRET" in text or "Private-Lines" in text
    return has_words and _KEYS.search(text) is not None


def _is_named_so(name: str) -> bool:
    if name == ".env.example":
        return False
    return bool(_NAME.match(name) or _SAYS_SO.fullmatch(name))
