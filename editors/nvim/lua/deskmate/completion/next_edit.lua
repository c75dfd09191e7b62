---The next edit: one key goes there, and the same key applies it.
local keys = require("deskmate.completion.keys")

local M = {}

local namespace = vim.api.nvim_create_namespace("deskmate.next_edit")

---@type {buf: integer, tick: integer, origin: integer, row: integer, from: integer, to: integer, text: string}?
local offer
local release = function() end

---@return boolean was_shown
function M.clear()
  local old = offer
  offer = nil
  release()
  if old and vim.api.nvim_buf_is_valid(old.buf) then
    vim.api.nvim_buf_clear_namespace(old.buf, namespace, 0, -1)
  end
  return old ~= nil
end

---@return boolean was_shown
function M.dismiss()
  vim.b.deskmate_dismissed = vim.b.changedtick
  return M.clear()
end

---It lasts while the text is unchanged, and the cursor is on its line or the one it came from.
---@return boolean
function M.holds()
  local row = vim.fn.line(".") - 1
  return offer ~= nil
    and offer.buf == vim.api.nvim_get_current_buf()
    and offer.tick == vim.b.changedtick
    and (row == offer.origin or row == offer.row)
end

---@return boolean
function M.accept()
  if not (offer and M.holds()) then
    return false
  end
  local edit, row, column = offer, unpack(vim.api.nvim_win_get_cursor(0))
  local last = #vim.api.nvim_get_current_line() - 1
  if row - 1 == edit.row and (column == edit.from or (column == last and edit.from > last)) then
    M.clear()
    vim.api.nvim_buf_set_text(0, edit.row, edit.from, edit.row, edit.to, { edit.text })
    vim.api.nvim_win_set_cursor(0, { edit.row + 1, edit.from + #edit.text })
  else
    vim.cmd("normal! m'")
    vim.api.nvim_win_set_cursor(0, { edit.row + 1, edit.from })
    vim.cmd("silent! foldopen!")
    vim.api.nvim_buf_del_extmark(0, namespace, 1)
  end
  return true
end

---@param edit lsp.TextEdit
---@param encoding string
function M.show(edit, encoding)
  M.clear()
  if vim.b.deskmate_dismissed == vim.b.changedtick then
    return
  end
  local row, origin = edit.range.start.line, vim.fn.line(".") - 1
  local line = vim.fn.getline(row + 1)
  local from = vim.str_byteindex(line, encoding, edit.range.start.character, false)
  local to = vim.str_byteindex(line, encoding, edit.range["end"].character, false)
  local buf, tick, text = vim.api.nvim_get_current_buf(), vim.b.changedtick, edit.newText
  offer = { buf = buf, tick = tick, origin = origin, row = row, from = from, to = to, text = text }
  local hint = { { ("next edit: line %d"):format(row + 1), "DeskmateSuggestion" } }
  vim.api.nvim_buf_set_extmark(buf, namespace, origin, 0, { id = 1, virt_text = hint })
  vim.api.nvim_buf_set_extmark(buf, namespace, row, from, { end_col = to, hl_group = "DiffDelete" })
  local added = { virt_text = { { text, "DiffAdd" } }, virt_text_pos = "inline" }
  vim.api.nvim_buf_set_extmark(buf, namespace, row, to, added)
  local both = keys.borrow({ "i", "n" }, { accept = M.accept })
  local inserting = keys.borrow({ "i" }, { dismiss = M.dismiss })
  release = function()
    both()
    inserting()
  end
end

return M
