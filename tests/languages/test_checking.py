"""A case is the files before, and the changes to them."""

import pytest

from deskmate.assistant.proposals.type_checks import judged
from deskmate.edits.proposal import Source
from deskmate.edits.working_copy import WorkingCopy
from deskmate.languages import checking
from tests.support.codebases import GO, environment

PACKAGE = {"src/app/__init__.py": "", "src/app/a.py": "X = 1\n"}


@pytest.fixture
def check(codebase):
    def check(before, changes):
        code, copy = codebase(before), WorkingCopy()
        for name, text in changes.items():
            source = Source(name, "", before.get(name, ""), exists=name in before)
            copy = copy.deleted(source) if text is None else copy.written(source, text.splitlines())
        return judged(copy.changes(), code.judges, code.workspace)

    return check


WEB = {**environment(), "t.py": "import web\nclient = web.Client()\n"}
SUM = {"a.ts": "export function sum(a: number, b: number) {\n  return a + b\n}\n"}
USER = "import { sum } from './a'\n"


@pytest.mark.parametrize(
    ("before", "changes", "told"),
    [
        (WEB, {"t.py": WEB["t.py"] + "client.sent('a')"},
         "t.py:3: Object of type `Client` has no attribute `sent`. "
         "It has only: raise_for_status, send."),
        (WEB, {"t.py": WEB["t.py"] + "client.send('a', timout=1)"},
         "signature is `(request: str, *, timeout: float = 5) -> str`."),
        (WEB, {"t.py": WEB["t.py"] + "client.send()"}, "signature is `(request: str"),
        (WEB, {"u.py": "from web import Session"}, "u.py:1: Module `web` has no member `Session`"),
        ({}, {"t.py": "import os\nos.get_cwd()"}, "The nearest real names: getcwd"),
        ({}, {"t.py": "x = ('é😀', Path('.'))"}, "It may lack `from pathlib import Path`."),
        ({}, {"t.py": "async def f(): ...\nasync def g():\n    f()"}, "is not awaited"),
        (PACKAGE, {"t.py": "import app.never"}, "t.py:1: Cannot resolve"),
        ({**PACKAGE, "t.py": "from app.a import X"}, {"src/app/a.py": "Z = 1"}, "t.py:1: Module"),
        ({"p/a.py": "", "t.py": "import p"}, {"p/a.py": None}, "t.py:1: Cannot resolve"),
        ({"t.py": "one\n"}, {"t.py": "x = 1\none\nprint(one)"}, "t.py:3: Name `one`"),
        ({"p/b.ts": "import { x } from './a'"}, {"t.ts": "import { x } from './a'"},
         "t.ts:1: Cannot find module"),
        ({}, {"t.py": "def f(x: str | None):\n    x.upper()"}, "not defined on `None`"),
        ({}, {"t.py": "class A:\n    def f(self):\n        self.x = 'a'\nA().x.uper()"}, "upper"),
        ({"a.py": "class A:\n    real = 1",
          "t.py": "from a import A\ndef f(x: A | int):\n    x.real"},
         {"a.py": "class A: ..."}, "t.py:3: Attribute `real` is not defined on `A`"),
        ({}, {"p/dist/a.py": "one"}, "p/dist/a.py:1: Name `one`"),
        ({}, {"t.py": "import sys\nif sys.platform == 'win32':\n    one"}, "t.py:3: Name `one`"),
        ({".deskmateignore": "node_modules/own", "node_modules/own/index.d.ts": "export {}"},
         {"t.ts": "import {} from 'own'"}, "t.ts:1: Cannot find module"),
        ({"t.py": "one\n"}, {"t.py": "two"}, "t.py:1: Name `two`"),
        ({"ty.toml": '[rules]\nall = "ignore"\n[src]\nexclude = ["*"]', "t.py": "import a\na.X",
          "a.py": "X = 1"}, {"a.py": "Y = 1"}, "t.py:2: Module `a` has no"),
        (SUM, {"t.ts": USER + "sum(1)"}, "signature is `sum(a: number, b: number): number`."),
        (SUM, {"t.ts": USER + "sum([1], 2)"}, "t.ts:2: Argument of type 'number[]'"),
        (SUM, {"t.ts": USER + "sum(1, 2).toFixd()"}, "toFixed"),
        (SUM, {"t.ts": "export const x = sum(1, 2)"}, "It may lack `import { sum } from"),
        ({**SUM, "t.ts": USER + "sum(1, 2)"}, {"a.ts": "export function sum(a: number) {}"},
         "t.ts:2: Expected 1 arguments"),
        ({"a.js": "exports.x = 1"}, {"t.js": "const a = require('./a')\na.y()"}, "t.js:2: Prop"),
        ({"a/index.js": "exports.x = 1", "t.js": "const a = require('./a')"},
         {"a/index.js": None}, "t.js:1: Cannot find module"),
        ({"node_modules/web/index.d.ts": "export function get(url: string): void"},
         {"t.ts": "import { get } from 'web'\nget(1)"}, "t.ts:2: Argument of type 'number'"),
        ({**GO, "a/a.go": "package a\n\nfunc F() {}\n",
          "m.go": 'package m\n\nimport "shop/a"\n\nvar _ = a.F\n'},
         {"a/a.go": "package a\n\nfunc G() {}"}, "m.go:5: undefined: a.F. It has only: G."),
    ],
)  # fmt: skip
def test_a_new_error_is_told_with_what_would_mend_it(check, before, changes, told):
    report = check(before, changes)
    [error] = report.errors
    assert told in error.for_the_model
    assert report.verdicts[0].endswith(", 1 new error")


@pytest.mark.parametrize(
    ("before", "changes", "verdict"),
    [
        (WEB, {"t.py": WEB["t.py"] + "client.send('a')"}, "ty, no new errors"),
        ({"t.py": "one\n"}, {"t.py": "x = 1\none"}, "ty, no new errors"),
        ({"a.py": "def f():\n    one\n"}, {"a.py": "x = 1", "b.py": "def f():\n    one"},
         "ty, no new errors"),
        ({"a.py": "class A: ...\nx = A()\nx.no\n"}, {"a.py": "class B: ...\nx = B()\nx.no"},
         "ty, no new errors"),
        ({".gitignore": "_v.py", "_v.py": "V = 1"}, {"t.py": "from _v import V"},
         "ty, no new errors"),
        ({"t.py": "\ufeffone\r\n"}, {"u.py": "x = 1"}, "ty, no new errors"),
        ({**environment(), "a.py": "import rare"}, {"t.py": "import rare"},
         "ty, no new errors; it cannot find rare, so uses of that are unchecked"),
        ({**environment(), "a.py": "import rare as r"}, {"t.py": "from rare.part import x"},
         "ty, no new errors; it cannot find rare.part, so uses of that are unchecked"),
        ({}, {"t.py": "x: int = ''  # type: ignore[assignment]"}, "ty, no new errors"),
        ({}, {"t.py": "def f(x: int | str):\n    x.upper()"}, "ty, no new errors"),
        ({"a.py": "class A: ...\nA.objects"}, {"t.py": "from a import A\nA.objects"},
         "ty, no new errors"),
        ({}, {"t.js": "process.exit()"},
         "TypeScript, no new errors; it cannot find process, so uses of that are unchecked"),
        (SUM, {"t.ts": USER + "sum(1, 2)"}, "TypeScript, no new errors"),
        ({"tsconfig.json": '{"compilerOptions": {"allowJs": true}}'}, {"t.js": "never()"},
         "not checked, TypeScript is set to pass over t.js"),
        ({}, {"t.ts": "// @ts-nocheck\nnever()"},
         "not checked, TypeScript is set to pass over t.ts"),
        ({}, {"t.ts": "import { k } from '/home/me/keys'\nconst a: 1 = k"},
         "not checked, t.ts names a path outside the workspace"),
        ({}, {"a.rs": "fn f() {}"}, "not checked, no language server is set for .rs"),
        ({}, {"a.md": "Words"}, "not checked, it is no code"),
    ],
)  # fmt: skip
def test_without_a_new_error_the_verdict_says_what_was_judged(check, before, changes, verdict):
    report = check(before, changes)
    assert (report.errors, report.verdicts) == ([], [f"Types: {verdict}"])


def test_an_editable_install_leads_to_the_change_and_not_to_the_workspace(check, root):
    site = ".venv/lib/python3.11/site-packages"
    before = {**environment(), f"{site}/own.pth": f"{root}/code/lib\n", "t.py": "import tool\n"}
    [error] = check(
        {**before, "code/lib/tool.py": "", "code/lib/b.py": ""}, {"code/lib/tool.py": None}
    ).errors
    assert str(error).startswith("t.py:1: Cannot resolve")


def test_a_monorepos_package_leads_to_the_change_too(check, root, write):
    files = {
        "packages/a/package.json": '{"name": "@shop/a", "types": "index.ts"}',
        "packages/a/index.ts": "export const one = 1\n",
        "packages/b/index.ts": "import { one } from '@shop/a'\n",
    }
    write({**files, "node_modules/@shop/.keep": ""})
    (root / "node_modules/@shop/a").symlink_to("../../packages/a")
    [error] = check(files, {"packages/a/index.ts": "export const two = 1"}).errors
    assert str(error).startswith("packages/b/index.ts:1: Module")


def test_a_package_that_is_installed_meanwhile_is_seen(check, write):
    assert check(WEB, {"u.py": "import late"}).errors
    write({".venv/lib/python3.11/site-packages/late.py": ""})
    assert not check({}, {"u.py": "import late"}).errors


def test_no_error_outlasts_its_change(check):
    before = {"a.py": "X = 1\n", "t.py": "from a import X\n"}
    counts = [len(check(before, {"a.py": f"{name} = 2"}).errors) for name in "YXYXYX"]
    assert counts == [1, 0, 1, 0, 1, 0]


def test_of_many_files_those_that_spell_a_changed_name_are_checked(check, monkeypatch):
    monkeypatch.setattr(checking, "_ALWAYS_CHECKED", 2)
    others = {f"m{n}.ts": "export {}" for n in range(5)}
    report = check({**SUM, **others, "z.ts": USER}, {"a.ts": "export const add = 1"})
    assert report.verdicts == ["Types: TypeScript, 1 new error in the nearest 3 of 7 files"]
