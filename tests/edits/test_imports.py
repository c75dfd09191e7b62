"""The check across files. A case is the files before, and the changes to them."""

import pytest

from deskmate.edits.modules.breakage import broken_imports
from deskmate.edits.proposal import Source
from deskmate.edits.working_copy import WorkingCopy
from tests.support.projects import project_of

PACKAGE = {"src/app/__init__.py": "", "src/app/a.py": "X = 1\n"}


def broken(before, changes):
    copy = WorkingCopy()
    for name, text in changes.items():
        source = Source(name, "", before.get(name, ""), exists=name in before)
        copy = copy.deleted(source) if text is None else copy.written(source, text.splitlines())
    after = {name: text for name, text in {**before, **changes}.items() if text is not None}
    return broken_imports(copy.changes(), project_of(before), project_of(after))


@pytest.mark.parametrize(
    ("before", "changes", "fault"),
    [
        (PACKAGE, {"t.py": "from app.a import Y"}, "t.py:1: it takes `Y` from src/app/a.py"),
        (PACKAGE, {"t.py": "import app.never"}, "t.py:1: it imports `app.never`"),
        (PACKAGE, {"t.py": "from app import a\na.Y"}, "t.py:2: it takes `Y`"),
        (PACKAGE, {"t.py": "import app.a as b\nb.Y"}, "t.py:2: it takes `Y`"),
        (PACKAGE, {"src/app/b.py": "def f():\n    from . import c"},
         "src/app/b.py:2: it takes `c`"),
        (PACKAGE, {"src/app/__init__.py": "from . import c"}, "src/app/__init__.py:1: it takes"),
        ({**PACKAGE, "t.py": "from app.a import X"}, {"src/app/a.py": "Z = 1"}, "t.py:1: it takes"),
        ({"a.py": "", "t.py": "import a"}, {"a.py": None}, "t.py:1: it imports `a`"),
        ({"ns/a.py": "X = 1"}, {"t.py": "from ns.b import X"}, "t.py:1: it imports `ns.b`"),
        ({"a.py": ""}, {"t.py": "from refunds import r"}, "t.py:1: it imports `refunds`"),
        (PACKAGE, {"t.py": "from app import a as b\nb.Y"}, "t.py:2: it takes `Y`"),
        ({"a.js": "exports.x = 1"}, {"t.js": "f(require('./a').y)"}, "t.js:1: it takes `y`"),
        ({}, {"t.js": "import a from './never.js'"}, "t.js:1: it imports `./never.js`"),
        ({"a.js": "export const x = 1"}, {"t.js": "import { y } from './a.js'"},
         "t.js:1: it takes"),
        ({"a.ts": "export const x = 1"}, {"t.ts": "import a from './a.js'"},
         "t.ts:1: it takes `de"),
        ({"a.ts": "export type A = 1", "t.ts": "export { A } from './a'"}, {"a.ts": "export {}"},
         "t.ts"),
        ({"a.ts": "export const x = 1", "t.ts": "import { x } from './a'"},
         {"a.ts": "const x = 1"}, "t.ts"),
        ({"a.js": "module.exports = { x }"}, {"t.js": "const { y } = require('./a')"},
         "t.js:1: it"),
        ({"a.js": "exports.x = 1"}, {"t.js": "const a = require('./a')\na.y()"},
         "t.js:2: it takes"),
        ({"a/index.js": "", "t.js": "require('./a')"}, {"a/index.js": None}, "t.js:1: it imports"),
        ({"a.css": "", "t.tsx": "import './a.css'"}, {"a.css": None}, "t.tsx:1: it imports"),
        ({"t.js": ""}, {"a.js": "export const HELD = 1", "t.js": "f(HELD)"},
         "t.js:1: it uses `HELD`"),
        (
            {"a.ts": "export const x = 1", "i.ts": "export * from './a'",
             "t.ts": "import { x } from './i'"},
            {"a.ts": "export const y = 1"},
            "t.ts:1: it takes `x` from i.ts",
        ),
    ],
)  # fmt: skip
def test_an_import_of_what_is_gone_or_was_never_made_is_found(before, changes, fault):
    [found] = broken(before, changes)
    assert found.startswith(fault)


@pytest.mark.parametrize(
    ("before", "changes"),
    [
        (PACKAGE, {"t.py": "import os.path, numpy\nfrom requests import get\nfrom app import a\n"
         "a.X"}),
        (PACKAGE, {"t.py": "from app import a\na.NEW = 1\na.__doc__"}),
        ({"a.py": "try:\n    import x as Y\nexcept E:\n    Z, *W = 1"},
         {"t.py": "from a import Y, Z, W"}),
        ({"a.py": "from os import *"}, {"t.py": "from a import sep"}),
        ({"a.py": "def __getattr__(name): ..."}, {"t.py": "from a import anything"}),
        ({"alembic/env.py": "from alembic import context"}, {"t.py": "from alembic import op"}),
        ({"requirements.txt": "Rare-Lib==1"}, {"t.py": "import rare_lib"}),
        ({"a.py": "import rare"}, {"t.py": "from rare.part import x"}),
        (PACKAGE, {"t.py": "from app import a\ndef f(a):\n    a.get()"}),
        ({}, {"t.js": "const f = 1\nexport { f as g }"}),
        ({"json.py": ""}, {"t.py": "from json import loads"}),
        ({"t.py": "from .never import x"}, {"t.py": "from .never import x\nprint(x)"}),
        ({}, {"t.js": "import fs from 'node:fs'\nimport a from '@/a'\nconsole.log(window)"}),
        ({"a.js": "module.exports = make()"}, {"t.js": "const { y } = require('./a')"}),
        ({"a.js": "module.exports = { ...b }"}, {"t.js": "const { y } = require('./a')"}),
        ({"a.json": "{}"}, {"t.js": "const { y } = require('./a')"}),
        ({"a.ts": "export default class A {}\nexport enum E {}\nexport const { x, y: z } = f()"},
         {"t.ts": "import A, { type E, x, z as w } from './a'\nnew A(w)"}),
        ({"a.js": "export const x = 1"}, {"t.js": "import './a.js'\nconst f = (x) => x"}),
    ],
)  # fmt: skip
def test_what_works_or_cannot_be_known_is_no_fault(before, changes):
    assert broken(before, changes) == []
