---Asks for completions and next edits as the user types.
local config = require("deskmate.config")
local ghost = require("deskmate.completion.ghost")
local keys = require("deskmate.completion.keys")
local next_edit = require("deskmate.completion.next_edit")
local server = require("deskmate.server")
local status = require("deskmate.status")

local M = {}

local INVOKED, AUTOMATIC, REST_MS = 1, 2, 250

---@type {state: string, model: string, reason: string}
local about = { state = "off", model = "", reason = "The server has not started." }
local is_paused = false
---@type table<string, boolean> Whether a file type is off, where that was said with a command.
local toggled = {}
local asked = ""
local timer = assert(vim.uv.new_timer())
local release = function() end

local function is_off_for_filetype()
  local said = toggled[vim.bo.filetype]
  return said or (said == nil and vim.list_contains(config().completion_off, vim.bo.filetype))
end

---@return string?
local function held_back()
  if is_paused then
    return "Completion is off for now. :Deskmate completion on"
  elseif is_off_for_filetype() then
    return "Completion is off for this file type. :Deskmate completion filetype"
  elseif vim.fn.reg_recording() ~= "" or vim.fn.reg_executing() ~= "" then
    return "Completion rests during a macro."
  elseif not server.attached() then
    return "This buffer is no file, or the server is not running."
  end
end

local function moment()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat({ vim.api.nvim_get_current_buf(), vim.b.changedtick, row, column }, " ")
end

---A reply that comes after the user has moved on is dropped, and so is an error.
local function request(method, extra, done)
  local client, when = assert(server.attached()), moment()
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  client:request(method, vim.tbl_extend("force", params, extra), function(_, result)
    if result and when == moment() then
      done(result, client.offset_encoding)
    end
  end)
end

local function is_choosing()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

local function suggest(trigger)
  asked = moment()
  request("textDocument/inlineCompletion", { context = { triggerKind = trigger } }, function(result)
    local item = result.items[1]
    if item and vim.fn.mode() == "i" and not is_choosing() then
      next_edit.clear()
      ghost.show((item.insertText:gsub("\r", "")))
    elseif trigger == INVOKED then
      status.notify(about.reason)
    end
  end)
end

---@param seeks_edit boolean
local function rested(seeks_edit)
  local client = server.attached()
  if not client or held_back() then
    return
  end
  if vim.fn.mode() ~= "i" or about.state == "off" then -- it may have been turned on elsewhere
    client:notify("deskmate/cursor", vim.lsp.util.make_position_params(0, client.offset_encoding))
  end
  if seeks_edit and about.state ~= "off" then
    request("deskmate/nextEdit", {}, function(edit, encoding)
      local is_indenting = vim.fn.mode() == "i" and not vim.fn.getline("."):find("%S")
      if not (ghost.remaining() or is_indenting) then
        next_edit.show(edit, encoding)
      end
    end)
  end
end

local seeks_edit = false

local function on_event(event)
  local is_typing = event.event == "InsertEnter"
    or (vim.fn.mode() == "i" and not event.event:find("Leave"))
  if not next_edit.holds() then
    next_edit.clear()
  end
  ghost.show(is_typing and not is_choosing() and ghost.remaining() or nil)
  if held_back() then
    return
  end
  if is_typing and about.state ~= "off" and not is_choosing() then
    vim.schedule(function() -- by then, Insert mode has put the cursor in its place
      if asked ~= moment() and vim.fn.mode() == "i" and not held_back() then
        suggest(AUTOMATIC)
      end
    end)
  end
  seeks_edit = seeks_edit or event.event:find("TextChanged") ~= nil or event.event == "InsertLeave"
  timer:start(REST_MS, 0, function()
    vim.schedule(function()
      rested(seeks_edit)
      seeks_edit = false
    end)
  end)
end

---@type table<string, fun(): boolean>
M.actions = vim.tbl_extend("force", ghost.actions, {
  accept = function()
    return ghost.actions.accept() or next_edit.accept()
  end,
  dismiss = function()
    return ghost.clear() or next_edit.dismiss()
  end,
  suggest = function()
    if not server.attached() then
      return false
    end
    suggest(INVOKED)
    return true
  end,
})

local function on_mode()
  release()
  if vim.fn.mode() ~= "i" then
    asked = ""
    ghost.clear()
  elseif about.state ~= "off" and server.attached() then
    release = keys.borrow({ "i" }, { suggest = M.actions.suggest })
  end
end

---The server's `deskmate/completionStatus`.
function M.hear(new)
  local was_off = about.state == "off"
  about = new
  if was_off and new.state ~= "off" then -- the user may be typing already
    on_mode()
    on_event({ event = "TextChanged" })
  end
  status.set_completion(new.state ~= "off" and new.state ~= "ready" and new.state or nil)
end

---@param word string
function M.command(word)
  if word == "on" then
    is_paused = false
    server.ask(server.root(0), "deskmate/enableCompletion", {}, function(result)
      status.notify(result.message)
    end)
    return
  elseif word == "off" then
    is_paused = true
  elseif word == "filetype" then
    toggled[vim.bo.filetype] = not is_off_for_filetype()
  elseif word ~= "" then
    return status.notify("use :Deskmate completion [on|off|filetype]", vim.log.levels.ERROR)
  end
  M.actions.dismiss()
  local model = about.model ~= "" and (", with %s"):format(about.model) or ""
  local on = about.state == "ready" and ("Completion is on%s. "):format(model) or ""
  status.notify(held_back() or vim.trim(on .. about.reason))
end

local group = vim.api.nvim_create_augroup("deskmate.completion", {})
vim.api.nvim_set_hl(0, "DeskmateSuggestion", { link = "Comment", default = true })
vim.api.nvim_create_autocmd({
  "InsertEnter",
  "TextChangedI",
  "TextChangedP",
  "CursorMovedI",
  "CompleteDone",
  "InsertLeave",
  "BufLeave",
  "TextChanged",
  "CursorMoved",
}, { group = group, callback = on_event })
vim.api.nvim_create_autocmd("ModeChanged", {
  group = group,
  pattern = { "i*:n", "n:i" }, -- CTRL-C leaves Insert mode with no InsertLeave
  callback = on_mode,
})

return M
