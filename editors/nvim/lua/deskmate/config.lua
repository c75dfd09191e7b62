---@class deskmate.Options
---@field cmd? string[] The server's command.
---@field env? table<string, string> Added to the server's environment.
---@field autostart? boolean Start with the first file, so that code actions are offered.
---@field width? integer Of the chat panel.

---@return deskmate.Options
return function()
  local defaults = { cmd = { "deskmate", "serve", "--stdio" }, autostart = true, width = 60 }
  return vim.tbl_extend("force", defaults, vim.g.deskmate or {})
end
