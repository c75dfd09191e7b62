---@class deskmate.Options
---@field cmd? string[] The server's command.
---@field env? table<string, string> Added to the server's environment.
---@field autostart? boolean Start with the first file, so that code actions are offered.
---@field width? integer Of the chat panel.
---@field completion_off? string[] File types that get no completion unasked.
---@field completion_keys? table<string, string|false>

local DEFAULTS = {
  cmd = { "deskmate", "serve", "--stdio" },
  autostart = true,
  width = 60,
  completion_off = {},
  completion_keys = {
    accept = "<Tab>",
    accept_word = "<M-w>",
    accept_line = "<M-l>",
    dismiss = "<C-]>",
    suggest = "<M-\\>",
  },
}

---@return deskmate.Options
return function()
  return vim.tbl_deep_extend("force", DEFAULTS, vim.g.deskmate or {})
end
