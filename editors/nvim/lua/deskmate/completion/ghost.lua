---The suggestion at the cursor.
local keys = require("deskmate.completion.keys")

local M = {}

local namespace = vim.api.nvim_create_namespace("deskmate.ghost")

---@type {buf: integer, row: integer, head: string, rest: string, text: string}?
local shown
local release = function() end

local function place()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local line = vim.api.nvim_get_current_line()
  return row - 1, line:sub(1, column), line:sub(column + 1)
end

---What the user has not typed of it yet. Nil if they went another way.
---@return string?
function M.remaining()
  local row, head, rest = place()
  local is_there = shown and shown.buf == vim.api.nvim_get_current_buf() and shown.row == row
  if is_there and shown and rest == shown.rest and #head >= #shown.head then
    local whole = shown.head .. shown.text
    return #whole > #head and vim.startswith(whole, head) and whole:sub(#head + 1) or nil
  end
end

---@return boolean was_shown
function M.clear()
  local old = shown
  shown = nil
  release()
  if old and vim.api.nvim_buf_is_valid(old.buf) then
    vim.api.nvim_buf_clear_namespace(old.buf, namespace, 0, -1)
  end
  return old ~= nil
end

---@param part fun(text: string): string
local function accept(part)
  local text = M.remaining()
  if not text then
    return false
  end
  local row, head = place()
  if vim.fn.pumvisible() == 1 then
    vim.fn.complete(#head + 1, {})
  end
  local taken = part(text)
  local lines = vim.split(taken, "\n")
  vim.api.nvim_buf_set_text(0, row, #head, row, #head, lines)
  vim.api.nvim_win_set_cursor(0, { row + #lines, (#lines == 1 and #head or 0) + #lines[#lines] })
  M.show(text:sub(#taken + 1))
  return true
end

M.actions = {
  accept = function()
    return accept(tostring)
  end,
  accept_word = function()
    return accept(function(text)
      return vim.fn.matchstr(text, [[^\_s*\%(\k\+\|\%(\k\@!\S\)\+\)\=]])
    end)
  end,
  accept_line = function()
    return accept(function(text)
      return text:match("^%s*[^\n]*")
    end)
  end,
  dismiss = M.clear,
}

---@param text? string
function M.show(text)
  M.clear()
  if not text or text == "" then
    return
  end
  local row, head, rest = place()
  shown = { buf = vim.api.nvim_get_current_buf(), row = row, head = head, rest = rest, text = text }
  local lines = vim.tbl_map(function(line)
    return { { (line:gsub("\t", (" "):rep(vim.bo.tabstop))), "DeskmateSuggestion" } }
  end, vim.split(text, "\n"))
  vim.api.nvim_buf_set_extmark(0, namespace, row, #head, {
    virt_text = lines[1],
    virt_text_pos = "inline",
    virt_lines = vim.list_slice(lines, 2),
    hl_mode = "combine",
  })
  release = keys.borrow({ "i" }, M.actions)
end

return M
