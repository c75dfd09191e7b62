---The chat panel: the thread above, and the message that is being written below.
local buffers = require("deskmate.buffers")
local config = require("deskmate.config")
local diff = require("deskmate.diff")
local draft = require("deskmate.draft")
local reply = require("deskmate.reply")
local review = require("deskmate.review")
local server = require("deskmate.server")
local status = require("deskmate.status")
local thread = require("deskmate.thread")
local turns = require("deskmate.turn")

local M = {}

local WELCOME = {
  "Ask about this workspace. `/` lists commands, and `@` files and symbols.",
  "",
  "- `<CR>` opens a citation, a step or a proposed file",
  "- `gy` copies a code block, `gi` inserts it",
  "- `gR` retries, `gt` picks a thread, `q` closes",
}

---@type integer, integer
local log, input = -1, -1
---@type integer The window that the user came from.
local origin = -1
---@type integer[]? A selection that the panel was opened with, for the next message.
local selected
---@type table<integer, deskmate.Target>
local targets = {}

local function code_window()
  for _, win in ipairs({
    vim.fn.win_getid(vim.fn.winnr("#")),
    origin,
    unpack(vim.api.nvim_tabpage_list_wins(0)),
  }) do
    local buf = vim.api.nvim_win_is_valid(win) and vim.api.nvim_win_get_buf(win)
    if buf and buf ~= log and buf ~= input and vim.api.nvim_win_get_config(win).relative == "" then
      origin = win
      return win
    end
  end
  origin =
    vim.api.nvim_open_win(vim.api.nvim_create_buf(true, false), false, { split = "left", win = -1 })
  return origin
end

local function render()
  if not vim.api.nvim_buf_is_loaded(log) then
    return
  end
  local lines = {}
  targets = {}
  for _, turn in ipairs(thread.turns) do
    vim.list_extend(lines, vim.split("## " .. turn.question .. "\n", "\n"))
    local rendered, found = reply.render(turn)
    for line, target in pairs(found) do
      targets[#lines + line] = target
    end
    vim.list_extend(lines, rendered)
    table.insert(lines, "")
  end
  local win, count = vim.fn.bufwinid(log), vim.api.nvim_buf_line_count(log)
  local follows = win ~= -1 and (win ~= vim.api.nvim_get_current_win() or vim.fn.line(".") >= count)
  buffers.fill(log, #lines > 0 and lines or WELCOME)
  if follows then
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(log), 0 })
  end
end

local function message()
  return vim.trim(table.concat(vim.api.nvim_buf_get_lines(input, 0, -1, false), "\n"))
end

local function locate()
  return buffers.place(code_window(), selected)
end

local function submit()
  local text = message()
  if text ~= "" then
    draft.cancel()
    vim.api.nvim_buf_set_lines(input, 0, -1, false, {})
    thread.send(text, locate())
    selected = nil
  end
end

local function complete()
  local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1)
  local word = before:match("^/%S*$") or (" " .. before):match("%s(@%S*)$")
  if not word or vim.fn.complete_info({ "selected" }).selected ~= -1 then
    return
  end
  local tick = vim.b[input].changedtick
  server.request(thread.root, "deskmate/complete", { text = before }, function(_, result)
    if result and vim.b[input].changedtick == tick and vim.fn.mode() == "i" then
      local items = vim.tbl_map(function(item)
        return { word = item.text, menu = item.detail, equal = 1 }
      end, result.items)
      vim.fn.complete(#before - #word + 1, items)
    end
  end)
end

local function follow()
  local target = targets[vim.fn.line(".")] or {}
  local citation = target.citation
  if target.toggle then
    reply.toggle(target, render)
  elseif target.undo then
    thread.undo(target.undo)
  elseif target.file then
    review.open(target.proposal, target.file)
  elseif citation then
    local is_absolute = citation.path:find("^/") or citation.path:find("^%a:/") -- a dependency's
    local path = is_absolute and citation.path or vim.fs.joinpath(thread.root, citation.path)
    if not vim.uv.fs_stat(path) and vim.fn.bufloaded(path) == 0 then
      return status.notify(vim.fn.strtrans(citation.path) .. " has been moved or deleted since.")
    end
    vim.api.nvim_set_current_win(code_window())
    vim.cmd("hide edit " .. vim.fn.fnameescape(path))
    vim.cmd(("normal! %dGzvzz"):format(citation.line))
  end
end

---@param use fun(lines: string[])
local function with_code_block(use)
  return function()
    local lines, here = vim.api.nvim_buf_get_lines(log, 0, -1, false), vim.fn.line(".")
    local opened, fence
    for number, line in ipairs(lines) do
      if not opened and line:find("^%s*```") then
        opened, fence = number, line:match("`+")
      elseif opened and line:find("^%s*" .. fence .. "`*%s*$") then
        if opened <= here and here <= number then
          return use(vim.list_slice(lines, opened + 1, number - 1))
        end
        opened = nil
      end
    end
    status.notify("put the cursor in a code block first.")
  end
end

local function create()
  log, input = buffers.scratch("chat", "markdown"), buffers.scratch("message")
  vim.bo[input].completeopt = "menuone,noselect"
  local shared = {
    ["<C-c>"] = { turns.stop_all, "Stop the answer" },
    q = { M.close, "Close the chat" },
    gR = { M.retry, "Ask the last question again" },
    gt = { M.pick_thread, "Pick a thread" },
  }
  buffers.map(input, shared)
  buffers.map(
    input,
    { ["<CR>"] = { submit, "Send" }, ["<C-s>"] = { submit, "Send", mode = { "n", "i" } } }
  )
  buffers.map(log, shared)
  buffers.map(log, {
    ["<CR>"] = { follow, "Open the citation, the step or the proposed file, or undo" },
    i = { M.open, "Write a message" },
    gy = {
      with_code_block(function(lines)
        vim.fn.setreg(vim.v.register, lines, "l")
        status.notify(("copied %d lines."):format(#lines))
      end),
      "Copy the code block",
    },
    gi = {
      with_code_block(function(lines)
        vim.api.nvim_set_current_win(code_window())
        vim.api.nvim_put(lines, "l", true, false)
      end),
      "Insert the code block at the cursor",
    },
  })
  vim.api.nvim_create_autocmd(
    { "TextChangedI", "TextChangedP" },
    { buffer = input, callback = complete }
  )
  local drafted = ""
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
    buffer = input,
    callback = function()
      if message() ~= drafted then -- these events also come on entering the buffer
        drafted = message()
        draft.changed(drafted, locate)
      end
    end,
  })
  vim.api.nvim_create_autocmd("BufLeave", { buffer = input, callback = draft.cancel })
  pcall(vim.treesitter.start, log)
  thread.on_change = render
end

local function show(buf, place, options)
  local win = vim.api.nvim_open_win(buf, false, place)
  local plain = { number = false, relativenumber = false, signcolumn = "no", list = false }
  local prose =
    { wrap = true, linebreak = true, spell = false, winfixbuf = true, fillchars = "eob: " }
  for name, value in pairs(vim.tbl_extend("force", plain, prose, options)) do
    vim.wo[win][0][name] = value
  end
  return win
end

---Shows the panel without going into it.
---@param root? string
function M.reveal(root)
  if diff.is_in_front() then
    diff.close() -- the next proposal would close this tab, and the panel with it
  end
  local buf = vim.api.nvim_get_current_buf()
  if buf ~= log and buf ~= input then
    origin = vim.api.nvim_get_current_win()
    thread.enter(root or server.root(buf))
  end
  if not (vim.api.nvim_buf_is_loaded(log) and vim.api.nvim_buf_is_loaded(input)) then
    M.close()
    create()
  end
  if vim.fn.bufwinid(log) == -1 or vim.fn.bufwinid(input) == -1 then
    M.close()
    local width = math.min(config().width, math.floor(vim.o.columns / 2))
    local win = show(log, { split = "right", win = -1, width = width }, {
      winfixwidth = true,
      conceallevel = 0,
      statusline = " %{v:lua.require'deskmate'.status()}%<",
    })
    show(input, { split = "below", win = win, height = 3 }, {
      winfixheight = true,
      statusline = " <C-s> send   <C-c> stop%<",
    })
  end
  render()
end

---@param lines? integer[] A range, as context for the next message.
function M.open(lines)
  selected = lines or selected
  M.reveal()
  vim.api.nvim_set_current_win(vim.fn.bufwinid(input))
  vim.cmd("startinsert!")
end

function M.close()
  for _, buf in ipairs({ input, log }) do
    for _, win in ipairs(vim.fn.win_findbuf(buf)) do
      code_window() -- so that this is never the last one
      vim.api.nvim_win_close(win, true)
    end
  end
end

function M.undo()
  thread.enter(thread.root or buffers.place(code_window()).root, thread.undo)
end

function M.retry()
  M.reveal()
  thread.retry(buffers.place(code_window()))
end

---The workspace that the next message goes to.
---@return string
function M.next_root()
  local buf = vim.api.nvim_get_current_buf()
  local in_panel = buf == log or buf == input
  return server.root(in_panel and vim.api.nvim_win_get_buf(code_window()) or buf)
end

---The workspace of the thread that is on show, or would be.
---@return string
function M.shown_root()
  return vim.fn.bufwinid(log) ~= -1 and thread.root or M.next_root()
end

function M.pick_thread()
  thread.pick(M.next_root(), function()
    M.reveal(thread.root)
  end)
end

return M
