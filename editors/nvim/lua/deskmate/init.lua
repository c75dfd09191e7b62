local M = {}

---Optional: `vim.g.deskmate` takes the same table.
---@param options? deskmate.Options
function M.setup(options)
  vim.g.deskmate = options or {}
end

---For a status line. Empty until the server has started.
---@return string
function M.status()
  return require("deskmate.status").text()
end

return M
