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

---For a mapping of your own. False if there was nothing to do.
---@param action "accept"|"accept_word"|"accept_line"|"dismiss"|"suggest"
---@return boolean
function M.completion(action)
  return require("deskmate.completion").actions[action]()
end

return M
