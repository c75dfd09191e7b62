-- Lets a plugin manager install from the repository's URL. The plugin itself is editors/nvim.
local root = vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)))
vim.opt.runtimepath:append(root .. "/editors/nvim")
dofile(root .. "/editors/nvim/plugin/deskmate.lua")
