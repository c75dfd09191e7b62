---Finds the `deskmate` program, or installs it from the sources that hold this plugin.
local config = require("deskmate.config")
local status = require("deskmate.status")

local M = {}

local IS_WINDOWS = vim.fn.has("win32") == 1
local SOURCES =
  vim.fn.fnamemodify(vim.fn.resolve(debug.getinfo(1, "S").source:sub(2)), ":p:h:h:h:h:h")
local INSTALLED = SOURCES .. (IS_WINDOWS and "/.venv/Scripts/deskmate.exe" or "/.venv/bin/deskmate")
local CHOICES = {
  { title = "No" },
  { title = "Install, to run models on this machine", flags = {} },
  { title = "Install for my own server only, such as Ollama", flags = { "--backend", "none" } },
}

local is_installing = false

---The server's command. Nil if its program is not there.
---@return string[]?
function M.command()
  local command = vim.deepcopy(config().cmd) --[[@as string[] ]]
  if command[1] == "deskmate" and vim.fn.executable(command[1]) == 0 then
    command[1] = INSTALLED
  end
  return vim.fn.executable(command[1]) == 1 and command or nil
end

---Whether an installation would give the program that the options ask for.
---@return boolean
function M.can_install()
  return config().cmd[1] == "deskmate" and vim.uv.fs_stat(SOURCES .. "/install.py") ~= nil
end

---Windows has a `python3` that only opens its store.
local function find_python()
  return vim.iter(IS_WINDOWS and { "py", "python" } or { "python3", "python" }):find(function(name)
    return vim.fn.executable(name) == 1
  end)
end

---@param command string[]
---@param done fun()
local function run(command, done)
  local origin = vim.api.nvim_get_current_win()
  vim.cmd("botright 12new")
  local buf = vim.api.nvim_get_current_buf()
  is_installing = true
  vim.fn.jobstart(command, {
    term = true,
    env = config().env,
    on_exit = function(_, code)
      is_installing = false
      if code ~= 0 then
        return status.notify("the installer failed. Its window says why.", vim.log.levels.ERROR)
      end
      pcall(vim.api.nvim_buf_delete, buf, { force = true }) -- the user may have closed it
      status.notify("installed.")
      done()
    end,
  })
  vim.cmd("normal! G") -- so that the window follows the output
  vim.api.nvim_set_current_win(origin)
end

---Asks first.
---@param done fun() Called only if it was installed.
function M.install(done)
  local python = find_python()
  if is_installing then
    return status.notify("the installer is still running.")
  elseif not python then
    return status.notify("installing needs Python. Get it from python.org.", vim.log.levels.ERROR)
  elseif not vim.uv.fs_stat(SOURCES .. "/install.py") then
    return status.notify("this copy has no install.py. Run that of a clone.", vim.log.levels.ERROR)
  end
  vim.ui.select(CHOICES, {
    prompt = "Install the deskmate program and put it on PATH?",
    format_item = function(choice)
      return choice.title
    end,
  }, function(choice)
    if choice and choice.flags then
      run({ python, SOURCES .. "/install.py", unpack(choice.flags) }, done)
    end
  end)
end

return M
