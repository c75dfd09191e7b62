local M = {}

function M.check()
  vim.health.start("Deskmate")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim 0.11 or later is needed.")
  end
  local program = (require("deskmate.program").command() or {})[1]
  if not program then
    local name = require("deskmate.config")().cmd[1]
    return vim.health.error(name .. " is not on PATH.", "Run :Deskmate install.")
  end
  local version = vim.system({ program, "--version" }, { text = true }):wait(10000)
  if version.code ~= 0 then
    return vim.health.error(program .. " does not run: " .. (version.stderr or ""))
  end
  vim.health.ok(vim.trim(version.stdout) .. " at " .. vim.fn.exepath(program))
  if #vim.lsp.get_clients({ name = "deskmate" }) > 0 then
    vim.health.ok("The server is running: " .. require("deskmate").status())
  else
    vim.health.info("The server is not running. It starts with a file or a :Deskmate command.")
  end
  vim.health.info("`deskmate doctor` checks the model and the GPU.")
end

return M
