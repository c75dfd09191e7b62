"""Real Neovim, headless."""

import contextlib

import psutil
import pynvim

from tests.support.editors import EDITORS, eventually
from tests.support.fake_server import text


def end(nvim, pid):
    """pynvim closes its loop at once, which leaves the process and its pipes open."""

    def spin():
        nvim.loop.call_later(0.01, nvim.loop.stop)
        nvim.loop.run_forever()
        return [psutil.pid_exists(pid)]

    with contextlib.suppress(EOFError):
        nvim.quit()
    eventually(spin, False)
    for _ in range(5):
        spin()
    nvim.close()


class Neovim:
    def __init__(self, program, root, *commands):
        options = ["--clean", "-n", "--embed", "--headless", "--cmd", f"set rtp+={EDITORS}/nvim"]
        for command in ("set columns=160 lines=50 nomore cmdheight=9", *commands):
            options += ["--cmd", command]
        self.nvim = pynvim.attach("child", argv=[program("nvim"), *options])
        self.lua, self.command, self.keys = self.nvim.exec_lua, self.nvim.command, self.nvim.input
        self.pid = self.nvim.call("getpid")
        self.nvim.chdir(str(root))
        self.command("edit price.py")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        end(self.nvim, self.pid)

    def text(self, name="price.py"):
        found = [b for b in self.nvim.buffers if b.name.endswith(name)]
        return "".join(f"{line}\n" for line in found[0]) if found else ""

    def shows(self, name, words):
        eventually(lambda: self.text(name), words)

    def says(self, words):
        eventually(lambda: self.nvim.command_output("messages"), words)
        self.command("messages clear")

    def rests(self):
        eventually(lambda: [self.lua("return require('deskmate.turn').any_running()")], False)

    def choose(self, words):
        self.lua(
            """local words = ...
            vim.ui.select = function(items, options, chosen)
              chosen(vim.iter(items):find(function(item)
                return options.format_item(item):find(words, 1, true)
              end))
            end""",
            words,
        )

    def press(self, name, words, keys):
        """On the line with `words`, in the window of the buffer `name`."""
        self.shows(name, words)
        window = next(w for w in self.nvim.windows if w.buffer.name.endswith(name))
        self.nvim.current.window = window
        window.cursor = (next(n for n, line in enumerate(window.buffer, 1) if words in line), 0)
        self.nvim.feedkeys(self.nvim.replace_termcodes(keys), "mx")

    def report(self, name, *found):
        """As a linter would, with (line, severity, message)."""
        self.lua(
            """local name, found = ...
            vim.diagnostic.set(vim.api.nvim_create_namespace("x"), vim.fn.bufadd(name), found)""",
            name,
            [{"lnum": n - 1, "col": 0, "severity": s, "message": m} for n, s, m in found],
        )

    def propose(self, fake, reply):
        fake.script.append(text(reply))
        self.command("%Deskmate edit change it")
        self.shows("after/price.py", reply)
