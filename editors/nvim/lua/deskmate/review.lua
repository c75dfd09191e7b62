---A proposal in Neovim's diff view, in a tab of its own. Closing it applies nothing.
local buffers = require("deskmate.buffers")
local server = require("deskmate.server")
local status = require("deskmate.status")

local M = {}

---@class deskmate.File
---@field path string
---@field uri string
---@field isNew boolean
---@field before string
---@field after string

---@class deskmate.Proposal
---@field id string
---@field files deskmate.File[]
---@field hunks {path: string, line: integer, old: string[], new: string[]}[]
---@field checks string[]
---@field warnings string[]

---@type {root: string, proposal: deskmate.Proposal, skipped: table<integer, boolean>}?
local current
---@type integer?
local tab
local marks = vim.api.nvim_create_namespace("deskmate.review")

local function close()
  if tab and vim.api.nvim_tabpage_is_valid(tab) then
    local back = vim.t[tab].deskmate_came_from
    if #vim.api.nvim_list_tabpages() == 1 then
      vim.cmd.tabnew()
    end
    vim.cmd.tabclose(vim.api.nvim_tabpage_get_number(tab))
    pcall(vim.api.nvim_set_current_win, back)
  end
  tab = nil
end

---@param accept boolean
function M.resolve(accept)
  if not current then
    return status.notify("there is no proposal.")
  end
  local review, hunks = current, {}
  for index in ipairs(review.proposal.hunks) do
    if not review.skipped[index] then
      table.insert(hunks, index - 1)
    end
  end
  close()
  buffers.sync(review.root, accept and review.proposal.files or {})
  local params = { id = review.proposal.id, accept = accept, hunks = hunks }
  server.ask(review.root, "deskmate/resolveProposal", params, function(result)
    local is_over = result.outcome == "applied" or result.outcome == "declined"
    current = not (is_over and current == review) and current or nil
    status.notify(result.message, not is_over and vim.log.levels.WARN or nil)
  end)
end

---Each of a file's hunks, with its line on the old side and on the new.
local function hunks_in(file)
  local found, shift = {}, 0
  for index, hunk in ipairs(assert(current).proposal.hunks) do
    if hunk.path == file.path then
      table.insert(found, { index = index, old = hunk.line, new = hunk.line + shift })
      shift = shift + #hunk.new - #hunk.old
    end
  end
  return found
end

local function side(file, which)
  local buf =
    buffers.scratch(which .. "/" .. file.path, vim.filetype.match({ filename = file.path }))
  vim.bo[buf].bufhidden = "wipe"
  buffers.fill(buf, vim.split((file[which]:gsub("\r?\n$", "")), "\r?\n"))
  return buf
end

---@param number integer Which of the files.
local function show(number)
  local review = assert(current)
  local files = review.proposal.files
  close()
  local file, came_from = files[number], vim.api.nvim_get_current_win()
  local before, after = side(file, "before"), side(file, "after")
  vim.cmd(
    ("tab sbuffer %d | diffthis | rightbelow vertical sbuffer %d | diffthis"):format(before, after)
  )
  tab, vim.t.deskmate_came_from = vim.api.nvim_get_current_tabpage(), came_from
  local title = ("%s%s (%d/%d)"):format(file.path, file.isNew and ", new" or "", number, #files)
  vim.wo[vim.fn.bufwinid(before)][0].winbar = " " .. title:gsub("%%", "%%%%")
  vim.wo[0][0].winbar = " a accept  x skip hunk  r reject  q close"
    .. (#files > 1 and "  ]f file%<" or "%<")

  local hunks = hunks_in(file)
  local function mark()
    vim.api.nvim_buf_clear_namespace(after, marks, 0, -1)
    for _, hunk in ipairs(hunks) do
      local text = review.skipped[hunk.index] and { "✗ skipped", "WarningMsg" }
        or { "✓", "DiagnosticOk" }
      local row = math.min(hunk.new, vim.api.nvim_buf_line_count(after)) - 1
      vim.api.nvim_buf_set_extmark(
        after,
        marks,
        row,
        0,
        { virt_text = { text }, hl_mode = "combine" }
      )
    end
  end
  local function toggle()
    local which, nearest = vim.api.nvim_get_current_buf() == after and "new" or "old", hunks[1]
    for _, hunk in ipairs(hunks) do
      nearest = math.min(hunk[which], vim.fn.line("$")) <= vim.fn.line(".") and hunk or nearest
    end
    review.skipped[nearest.index] = not review.skipped[nearest.index]
    mark()
  end
  local function bound(action, argument)
    return function()
      action(argument)
    end
  end
  for _, buf in ipairs({ before, after }) do
    buffers.map(buf, {
      a = { bound(M.resolve, true), "Accept every hunk that is not skipped" },
      r = { bound(M.resolve, false), "Reject the proposal" },
      x = { toggle, "Skip this hunk, or take it again" },
      q = { close, "Close, and decide later" },
      ["]f"] = { bound(show, number % #files + 1), "Next file" },
      ["[f"] = { bound(show, (number - 2) % #files + 1), "Previous file" },
    })
  end
  vim.api.nvim_create_autocmd("VimResized", { buffer = after, command = "wincmd =" })
  mark()
  vim.cmd(("normal! %dG"):format(hunks[1].new))
end

function M.open()
  if not current then
    return status.notify("there is no proposal.")
  end
  vim.cmd.stopinsert()
  show(1)
  local warnings = table.concat(current.proposal.warnings, " ")
  if warnings ~= "" then
    status.notify(warnings, vim.log.levels.WARN)
  end
end

---A user who has gone on working is only told: a key meant for the code must not accept an edit.
---@param root string
---@param proposal deskmate.Proposal
---@param is_waiting boolean
function M.offer(root, proposal, is_waiting)
  close()
  current = { root = root, proposal = proposal, skipped = {} }
  if is_waiting then
    M.open()
  else
    status.notify("a proposal is ready. See it with :Deskmate review.")
  end
end

return M
