-- For a `require("deskmate")` that comes before plugin/deskmate.lua has run, as in init.lua.
local root = vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)))
vim.opt.runtimepath:append(root .. "/editors/nvim")
return dofile(root .. "/editors/nvim/lua/deskmate/init.lua")
