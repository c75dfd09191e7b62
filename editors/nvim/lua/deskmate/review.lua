---The pending proposal, and the user's decision on it. Closing its diff applies nothing.
local buffers = require("deskmate.buffers")
local diff = require("deskmate.diff")
local errors = require("deskmate.errors")
local proposals = require("deskmate.proposal")
local server = require("deskmate.server")
local status = require("deskmate.status")

local M = {}

---@class deskmate.Review
---@field origin deskmate.Origin
---@field proposal deskmate.Proposal
---@field skipped table<integer, boolean> By a hunk's index.
---@field resolve fun(accept: boolean)

---@type deskmate.Review?
local current

---@param accept boolean
function M.resolve(accept)
  if not current then
    return status.notify("there is no proposal.")
  end
  local review, root, hunks = current, current.origin.root, {}
  for index in ipairs(review.proposal.hunks) do
    if not review.skipped[index] then
      table.insert(hunks, index - 1)
    end
  end
  diff.close()
  buffers.sync(root, accept and review.proposal.files or {})
  local before = errors.snapshot(proposals.changed_files(review.proposal, review.skipped))
  local params = { id = review.proposal.id, accept = accept, hunks = hunks }
  server.ask(root, "deskmate/resolveProposal", params, function(result)
    local is_over = result.outcome == "applied" or result.outcome == "declined"
    current = not (is_over and current == review) and current or nil
    if result.outcome ~= "applied" then
      return status.notify(result.message, not is_over and vim.log.levels.WARN or nil)
    end
    -- A list of files that wraps would hold everything up with "Press ENTER".
    local fits = vim.fn.strdisplaywidth("Deskmate: " .. result.message) < vim.v.echospace
    status.notify(fits and result.message or "the files were changed. Saving is up to you.")
    errors.watch(review.origin, before)
  end)
end

---@param file? deskmate.File The default is the first.
function M.open(file)
  if not current then
    return status.notify("there is no proposal.")
  end
  local number = vim.iter(ipairs(current.proposal.files)):find(function(_, each)
    return not file or each == file
  end)
  if not number then
    return status.notify("that proposal is no longer pending.")
  end
  vim.cmd.stopinsert()
  diff.show(current, number)
  local warnings = table.concat(current.proposal.warnings, " ")
  if warnings ~= "" then
    status.notify(warnings, vim.log.levels.WARN)
  end
end

---A user who has gone on working is only told: a key meant for the code must not accept an edit.
---@param origin deskmate.Origin
---@param proposal deskmate.Proposal
---@param is_waiting boolean
function M.offer(origin, proposal, is_waiting)
  diff.close()
  current = { origin = origin, proposal = proposal, skipped = {}, resolve = M.resolve }
  if is_waiting then
    M.open()
  else
    status.notify("a proposal is ready. See it with :Deskmate review.")
  end
end

---@param id string A proposal that a later turn has replaced.
function M.withdraw(id)
  if current and current.proposal.id == id then
    diff.close()
    current = nil
  end
end

return M
