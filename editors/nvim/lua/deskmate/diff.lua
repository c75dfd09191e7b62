---The review's tab: one file in Neovim's diff view, below a list of them all.
local buffers = require("deskmate.buffers")
local proposals = require("deskmate.proposal")

local M = {}

local LIST_HEIGHT = 8
local COLORS = { changed = "Changed", new = "Added", deleted = "Removed", renamed = "Changed" }

---@type integer?
local tab
local marks = vim.api.nvim_create_namespace("deskmate.review")

---@return boolean
function M.is_in_front()
  return tab == vim.api.nvim_get_current_tabpage()
end

---@return boolean
function M.is_open()
  return tab ~= nil and vim.api.nvim_tabpage_is_valid(tab)
end

function M.close()
  if M.is_open() then
    local back = M.is_in_front() and vim.t[tab].deskmate_came_from
    if #vim.api.nvim_list_tabpages() == 1 then
      vim.cmd.tabnew()
    end
    vim.cmd.tabclose(vim.api.nvim_tabpage_get_number(tab))
    pcall(vim.api.nvim_set_current_win, back)
  end
  tab = nil
end

local function side(file, which)
  local path = which == "before" and file.oldPath or file.path
  local buf = buffers.scratch(which .. "/" .. path, vim.filetype.match({ filename = path }))
  vim.bo[buf].bufhidden = "wipe"
  buffers.fill(buf, vim.split((file[which]:gsub("\r?\n$", "")), "\r?\n"))
  return buf
end

local function count_taken(review, hunks)
  return #vim.tbl_filter(function(hunk)
    return not review.skipped[hunk.index]
  end, hunks)
end

local function draw_list(buf, review, shown)
  local files, rows = review.proposal.files, {}
  for number, file in ipairs(files) do
    local hunks = proposals.hunks_in(review.proposal, file)
    local taken, mark, note = count_taken(review, hunks), "✓", ""
    if taken == 0 then
      mark, note = "✗", "  (skipped)"
    elseif hunks[1].is_rename and review.skipped[hunks[1].index] then
      note = "  (keeps its old name)"
    elseif taken < #hunks then
      note = ("  (%d of %d hunks)"):format(taken, #hunks)
    end
    local pointer, kind = number == shown and ">" or " ", proposals.kind(file)
    rows[number] = ("%s %s %-7s  %s%s"):format(pointer, mark, kind, proposals.name(file), note)
  end
  buffers.fill(buf, rows)
  vim.api.nvim_buf_clear_namespace(buf, marks, 0, -1)
  for number, file in ipairs(files) do
    local kind = proposals.kind(file)
    local from, to = rows[number]:find(kind, 1, true)
    vim.hl.range(buf, marks, COLORS[kind], { number - 1, from - 1 }, { number - 1, to })
  end
end

local function draw_marks(buf, review, hunks)
  vim.api.nvim_buf_clear_namespace(buf, marks, 0, -1)
  for _, hunk in ipairs(hunks) do
    local is_skipped = review.skipped[hunk.index]
    local text = (is_skipped and "✗ skipped" or "✓") .. (hunk.is_rename and " rename" or "")
    local row = math.min(hunk.new, vim.api.nvim_buf_line_count(buf)) - 1
    vim.api.nvim_buf_set_extmark(buf, marks, row, 0, {
      virt_text = { { text, is_skipped and "WarningMsg" or "DiagnosticOk" } },
      hl_mode = "combine",
    })
  end
end

local function open_list(count, shown)
  local buf = buffers.scratch("files")
  vim.bo[buf].bufhidden = "wipe"
  local place = { split = "above", win = -1, height = math.min(count, LIST_HEIGHT) + 1 }
  local win =
    vim.api.nvim_open_win(buf, false, vim.tbl_extend("error", place, { style = "minimal" }))
  vim.api.nvim_win_call(win, vim.cmd.diffoff)
  vim.wo[win][0].winfixheight, vim.wo[win][0].wrap = true, false
  vim.wo[win][0].winbar = " ]f next file  X skip file  <CR> open this row%<"
  buffers.fill(buf, vim.fn["repeat"]({ "" }, count))
  vim.api.nvim_win_set_cursor(win, { shown, 0 })
  return buf
end

---@param review deskmate.Review
---@param number integer Which of the files.
function M.show(review, number)
  M.close()
  local files, came_from = review.proposal.files, vim.api.nvim_get_current_win()
  local file = files[number]
  local hunks = proposals.hunks_in(review.proposal, file)
  local before, after = side(file, "before"), side(file, "after")
  vim.cmd(
    ("tab sbuffer %d | diffthis | rightbelow vertical sbuffer %d | diffthis"):format(before, after)
  )
  for _, buf in ipairs({ before, after }) do -- `diffthis` turns it off, and would hide a change
    local options = vim.wo[vim.fn.bufwinid(buf)][0]
    options.wrap, options.breakindent = true, true
  end
  tab, vim.t.deskmate_came_from = vim.api.nvim_get_current_tabpage(), came_from
  local title = ("%s, %s (%d/%d)"):format(
    proposals.name(file),
    proposals.kind(file),
    number,
    #files
  )
  vim.wo[vim.fn.bufwinid(before)][0].winbar = " " .. title:gsub("%%", "%%%%")
  vim.wo[0][0].winbar = " a accept  x skip hunk  r reject  q close"
    .. (file.oldPath and "  m keep name%<" or "%<")
  local list = #files > 1 and open_list(#files, number) or nil

  local function draw()
    if vim.api.nvim_buf_is_valid(after) then
      draw_marks(after, review, hunks)
    end
    if list and vim.api.nvim_buf_is_valid(list) then
      local cursor = vim.fn.getcurpos()
      draw_list(list, review, number)
      vim.fn.setpos(".", cursor)
    end
  end
  local function toggle(some)
    local skips = count_taken(review, some) > 0
    for _, hunk in ipairs(some) do
      review.skipped[hunk.index] = skips
    end
    draw()
  end
  local function toggle_nearest()
    local which = vim.api.nvim_get_current_buf() == after and "new" or "old"
    local nearest = hunks[1].is_rename and hunks[2] or hunks[1]
    for _, hunk in ipairs(hunks) do
      local is_above = math.min(hunk[which], vim.fn.line("$")) <= vim.fn.line(".")
      nearest = is_above and not hunk.is_rename and hunk or nearest
    end
    toggle({ nearest })
  end
  local function toggle_rows()
    local from, to = vim.fn.line("v"), vim.fn.line(".")
    vim.cmd("normal! \27")
    for row = math.min(from, to), math.max(from, to) do
      toggle(proposals.hunks_in(review.proposal, files[row]))
    end
  end
  local function open_row()
    M.show(review, vim.fn.line("."))
  end
  local function bound(action, first, second)
    return function()
      action(first, second)
    end
  end

  for _, buf in ipairs({ before, after, list }) do
    buffers.map(buf, {
      a = { bound(review.resolve, true), "Accept every hunk that is not skipped" },
      r = { bound(review.resolve, false), "Reject the proposal" },
      x = { toggle_nearest, "Skip this hunk, or take it again" },
      X = { bound(toggle, hunks), "Skip this file, or take it again" },
      m = file.oldPath and { bound(toggle, { hunks[1] }), "Skip the rename, or take it again" },
      q = { M.close, "Close, and decide later" },
      ["]f"] = { bound(M.show, review, number % #files + 1), "Next file" },
      ["[f"] = { bound(M.show, review, (number - 2) % #files + 1), "Previous file" },
    })
  end
  if list then
    local skip = { toggle_rows, "Skip this file, or take it again", mode = { "n", "x" } }
    buffers.map(list, { x = skip, X = skip, ["<CR>"] = { open_row, "Show this file" } })
  end
  vim.api.nvim_create_autocmd("VimResized", { buffer = after, command = "wincmd =" })
  draw()
  vim.cmd(("normal! %dG"):format((hunks[1].is_rename and hunks[2] or hunks[1]).new))
end

return M
