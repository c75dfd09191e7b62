---What the server is doing, in a line.
local M = {}

---@type {state: string, model?: string, profile?: string, device?: string, tokensPerSecond?: number}?
local status
---@type string?
local progress
---@type string?
local completion

local function changed()
  vim.api.nvim_exec_autocmds("User", { pattern = "DeskmateStatus", modeline = false })
  vim.cmd("redrawstatus!")
end

function M.set(new)
  status, progress = new, nil
  changed()
end

---@param text? string
function M.set_progress(text)
  progress = text
  changed()
end

---@param state? string Only one that the user should know of.
function M.set_completion(state)
  if state ~= completion then
    completion = state
    changed()
  end
end

---@return string
function M.text()
  if not status then
    return ""
  end
  local speed = status.tokensPerSecond and ("%.0f tokens/s"):format(status.tokensPerSecond)
  local state, profile = progress or status.state, status.profile or ""
  local parts = { state, profile, status.device or "", speed or "", status.model or "" }
  table.insert(parts, completion and "completion: " .. completion or "")
  return table.concat(
    vim.tbl_filter(function(part)
      return part ~= ""
    end, parts),
    " · "
  )
end

---@param message string
---@param level? integer
function M.notify(message, level)
  if not level then
    vim.cmd.redraw() -- else, below a menu, it would hold everything up with "Press ENTER"
  end
  vim.notify("Deskmate: " .. message, level or vim.log.levels.INFO)
end

return M
