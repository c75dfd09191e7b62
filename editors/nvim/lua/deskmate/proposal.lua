---A proposal's shape, and how its files are named.
local M = {}

---@class deskmate.File
---@field path string
---@field uri string
---@field oldPath? string
---@field oldUri? string
---@field isNew boolean
---@field isDeleted boolean
---@field before string
---@field after string

---@class deskmate.Hunk
---@field path string
---@field line integer
---@field old string[]
---@field new string[]
---@field operation? "create"|"delete"|"rename"

---@class deskmate.Proposal
---@field id string
---@field files deskmate.File[]
---@field hunks deskmate.Hunk[]
---@field checks string[]
---@field warnings string[]
---@field diff string
---@field testOutput? string
---@field canUndo? boolean
---@field outcome? string Of a stored one, as is `message`.
---@field message? string

---@param file deskmate.File
---@return "changed"|"new"|"deleted"|"renamed"
function M.kind(file)
  if file.isNew then
    return "new"
  elseif file.isDeleted then
    return "deleted"
  end
  return file.oldPath and "renamed" or "changed"
end

---@param file deskmate.File
---@return string
function M.name(file)
  return vim.fn.strtrans(
    file.oldPath and ("%s → %s"):format(file.oldPath, file.path) or file.path
  )
end

---Each of a file's hunks, with its line on the old side and on the new.
---@param proposal deskmate.Proposal
---@param file deskmate.File
---@return {index: integer, old: integer, new: integer, is_rename: boolean}[]
function M.hunks_in(proposal, file)
  local found, shift = {}, 0
  for index, hunk in ipairs(proposal.hunks) do
    if hunk.path == file.path then
      table.insert(found, {
        index = index,
        old = hunk.line,
        new = hunk.line + shift,
        is_rename = hunk.operation == "rename",
      })
      shift = shift + #hunk.new - #hunk.old
    end
  end
  return found
end

---The files that an accept would leave changed, under the names that they would then have.
---@param proposal deskmate.Proposal
---@param skipped table<integer, boolean>
---@return {path: string, uri: string, oldUri?: string}[]
function M.changed_files(proposal, skipped)
  local changed = {}
  for _, file in ipairs(proposal.files) do
    local taken = vim.tbl_filter(function(hunk)
      return not skipped[hunk.index]
    end, M.hunks_in(proposal, file))
    if #taken > 0 and not file.isDeleted then
      local keeps_name = file.oldPath and not taken[1].is_rename
      table.insert(changed, keeps_name and { path = file.oldPath, uri = file.oldUri } or file)
    end
  end
  return changed
end

return M
