---Keys that are ours only while there is a use for them, and only if the user has not mapped them.
local config = require("deskmate.config")

local M = {}

local function is_taken(key, mode)
  local found = vim.fn.maparg(key, mode, false, true)
  local is_neovims = (found.desc or ""):find("vim.snippet.jump", 1, true)
  return next(found) ~= nil and not (is_neovims and not vim.snippet.active())
end

---An action that returns false had nothing to do, and its key then does what it always does.
---@param modes string[]
---@param actions table<string, fun(): boolean> By their names in `completion_keys`.
---@return fun() release
function M.borrow(modes, actions)
  local buf, held = vim.api.nvim_get_current_buf(), {}
  for name, action in pairs(actions) do
    local key = config().completion_keys[name]
    for _, mode in ipairs(key and modes or {}) do
      if not is_taken(key, mode) then
        table.insert(held, { mode, key })
        vim.keymap.set(mode, key, function()
          if not action() then
            vim.api.nvim_feedkeys(vim.keycode(key), "in", false)
          end
        end, { buffer = buf, desc = "Deskmate: " .. name })
      end
    end
  end
  return function()
    for _, each in ipairs(held) do
      pcall(vim.api.nvim_buf_call, buf, function()
        local now = vim.fn.maparg(each[2], each[1], false, true)
        if vim.startswith(now.desc or "", "Deskmate: ") then -- else another has mapped it since
          vim.keymap.del(each[1], each[2], { buffer = buf })
        end
      end)
    end
    held = {}
  end
end

return M
