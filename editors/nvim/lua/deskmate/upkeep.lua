---Renames, deletes and exports the thread that the chat is in.
local server = require("deskmate.server")
local status = require("deskmate.status")
local thread = require("deskmate.thread")
local turns = require("deskmate.turn")

local M = {}

---@param root string
---@param use fun(name: string, title: string)
local function with_stored(root, use)
  local name = thread.name_in(root)
  server.ask(root, "deskmate/threads", {}, function(result)
    for _, stored in ipairs(result.threads) do
      if stored.name == name then
        return use(stored.name, stored.title)
      end
    end
    status.notify("this thread has no turns yet.")
  end)
end

---A running turn would be stored under the old name, and so bring that thread back.
local function change(root, method, params, done)
  if turns.any_running() then
    return status.notify("wait for the answer, or run :Deskmate stop.", vim.log.levels.WARN)
  end
  server.ask(root, method, params, done)
end

---@param root string
---@param new string Empty asks for it.
function M.rename(root, new)
  with_stored(root, function(name, title)
    local function rename(typed)
      if typed and typed ~= "" then
        change(root, "deskmate/renameThread", { thread = name, name = typed }, function(result)
          thread.replace(root, name, result.thread)
          status.notify(("the thread is now “%s”."):format(result.thread))
        end)
      end
    end
    if new ~= "" then
      return rename(new)
    end
    vim.ui.input({ prompt = "Thread name: ", default = title }, rename)
  end)
end

---@param root string
function M.delete(root)
  with_stored(root, function(name, title)
    local options =
      { prompt = ("Delete the thread “%s”?"):format(title), format_item = tostring }
    vim.ui.select({ "No", "Delete" }, options, function(choice)
      if choice == "Delete" then
        change(root, "deskmate/deleteThread", { thread = name }, function()
          thread.replace(root, name, nil)
          status.notify("the thread was deleted.")
        end)
      end
    end)
  end)
end

---@param root string
function M.export(root)
  with_stored(root, function(name)
    server.ask(root, "deskmate/exportThread", { thread = name }, function(result)
      local buf = vim.api.nvim_create_buf(true, false)
      vim.bo[buf].modeline = false -- these words are a model's
      local lines = vim.split(result.markdown, "\r?\n", { trimempty = true })
      vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
      vim.cmd("tab sbuffer " .. buf)
      vim.bo[buf].filetype = "markdown"
    end)
  end)
end

return M
