---Errors that other servers and linters find in the changed files after an accept.
local files = require("deskmate.files")
local status = require("deskmate.status")

local M = {}

local WATCH_MS, SETTLE_MS, MOST = 30000, 1000, 10

---@alias deskmate.Snapshot {path: string, uri: string, known: table<string, boolean>}[]

---@type {origin: deskmate.Origin, before: deskmate.Snapshot}?
local offered
local stop_watching = function() end

local function errors_in(uri)
  local buf = vim.startswith(uri, "file:") and files.buffer_named(vim.uri_to_fname(uri))
  local found = buf and vim.diagnostic.get(buf, { severity = vim.diagnostic.severity.ERROR }) or {}
  table.sort(found, function(a, b)
    return a.lnum < b.lnum
  end)
  return found
end

---By message, since an edit moves the lines of the old ones.
---@param before deskmate.Snapshot
---@return string[]
local function new_since(before)
  local lines = {}
  for _, file in ipairs(before) do
    for _, found in ipairs(errors_in(file.uri)) do
      local message = vim.trim((found.message:gsub("%s+", " ")))
      local line = ("%s:%d: %s"):format(file.path, found.lnum + 1, message)
      if not file.known[found.message] and not vim.list_contains(lines, line) then
        table.insert(lines, line)
      end
    end
  end
  return lines
end

---@param changed {path: string, uri: string, oldUri?: string}[]
---@return deskmate.Snapshot
function M.snapshot(changed)
  return vim.tbl_map(function(file)
    local known = {}
    for _, found in ipairs(errors_in(file.oldUri or file.uri)) do
      known[found.message] = true
    end
    return { path = file.path, uri = file.uri, known = known }
  end, changed)
end

---Tells the user once, when the diagnostics have settled: servers see the files one by one.
---@param origin deskmate.Origin
---@param before deskmate.Snapshot
function M.watch(origin, before)
  stop_watching()
  offered = nil
  local timer, deadline = assert(vim.uv.new_timer()), vim.uv.now() + WATCH_MS
  local look = vim.schedule_wrap(function()
    local count = timer:is_closing() and 0 or #new_since(before)
    if count > 0 then
      stop_watching()
      offered = { origin = origin, before = before }
      local what = count == 1 and "1 new error" or count .. " new errors"
      status.notify(what .. ". :Deskmate errors asks for a fix.")
    end
  end)
  local listener = vim.api.nvim_create_autocmd("DiagnosticChanged", {
    callback = function()
      if vim.uv.now() < deadline then
        timer:start(SETTLE_MS, 0, look)
      end
    end,
  })
  stop_watching = function()
    stop_watching = function() end
    vim.api.nvim_del_autocmd(listener)
    timer:close()
  end
  timer:start(SETTLE_MS, 0, look)
end

---The follow-up, with the errors as they are now. Nil if there are none.
---@return string? message
---@return deskmate.Origin? origin
function M.take()
  local offer = offered
  offered = nil
  local lines = offer and new_since(offer.before) or {}
  if offer and #lines > 0 then
    return "Fix these errors:\n" .. table.concat(lines, "\n", 1, math.min(#lines, MOST)),
      offer.origin
  end
end

return M
