if vim.g.loaded_deskmate or vim.fn.has("nvim-0.11") == 0 then
  return
end
vim.g.loaded_deskmate = true

vim.api.nvim_create_user_command("Deskmate", function(args)
  require("deskmate.commands").run(args)
end, {
  nargs = "*",
  range = true,
  desc = "Ask, explain or edit with a local model",
  complete = function(...)
    return require("deskmate.commands").complete(...)
  end,
})

local names = { "ask", "chat", "explain", "summarize", "edit", "fix", "errors", "review", "stop" }
for _, name in ipairs(names) do
  local plug = ("<Plug>(deskmate-%s)"):format(name)
  vim.keymap.set("n", plug, ("<Cmd>Deskmate %s<CR>"):format(name))
  vim.keymap.set("x", plug, (":Deskmate %s<CR>"):format(name), { silent = true })
end

for _, name in ipairs({ "accept", "accept_word", "accept_line", "dismiss", "suggest" }) do
  vim.keymap.set({ "i", "n" }, ("<Plug>(deskmate-%s)"):format((name:gsub("_", "-"))), function()
    require("deskmate").completion(name)
  end)
end

-- The server must see a buffer to offer code actions in it. Starting it loads no model.
vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufEnter" }, {
  group = vim.api.nvim_create_augroup("deskmate", {}),
  callback = function(event)
    require("deskmate.server").on_buffer(event.buf)
  end,
})
