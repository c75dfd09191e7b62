---Tells the server what is being typed, so that it can evaluate the prompt ahead of time.
local server = require("deskmate.server")
local thread = require("deskmate.thread")
local turns = require("deskmate.turn")

local M = {}

local EVERY_MS = 500
---@type fun()? What is to be prepared when the timer fires.
local latest
local is_due = false

---@param text string
---@param locate fun(): deskmate.Place
local function prepare(text, locate)
  if text ~= "" and server.is_running() and not turns.any_running() then
    local place = locate()
    local params = { text = text, thread = thread.name_in(place.root) }
    server.notify(place.root, "deskmate/prepare", vim.tbl_extend("force", place.params, params))
  end
end

function M.cancel()
  latest = nil
end

---Prepares the latest text now and then, since a fluent typist makes no pause.
---@param text string
---@param locate fun(): deskmate.Place
function M.changed(text, locate)
  latest = function()
    prepare(text, locate)
  end
  if not is_due then
    is_due = true
    vim.defer_fn(function()
      is_due = false
      return latest and latest()
    end, EVERY_MS)
  end
end

---Asks for the rest of a message. Typing is seen only in Neovim's own `vim.ui.input`.
---@param prompt string
---@param prefix string What the message starts with.
---@param place deskmate.Place
---@param use fun(typed: string)
function M.input(prompt, prefix, place, use)
  local function locate()
    return place
  end
  local group = vim.api.nvim_create_augroup("deskmate.draft", {})
  vim.api.nvim_create_autocmd("CmdlineChanged", {
    group = group,
    pattern = "@",
    callback = function()
      M.changed(prefix .. vim.trim(vim.fn.getcmdline()), locate)
    end,
  })
  M.cancel()
  prepare(prefix, locate)
  vim.ui.input({ prompt = prompt }, function(typed)
    vim.api.nvim_clear_autocmds({ group = group })
    M.cancel()
    if typed and vim.trim(typed) ~= "" then
      use(vim.trim(typed))
    end
  end)
end

return M
