---`:Deskmate` and its subcommands.
local buffers = require("deskmate.buffers")
local inline = require("deskmate.inline")
local panel = require("deskmate.panel")
local review = require("deskmate.review")
local server = require("deskmate.server")
local status = require("deskmate.status")
local thread = require("deskmate.thread")
local turns = require("deskmate.turn")

local M = {}

---@param prompt string
---@param text string Used as it is, unless it is empty.
---@param use fun(text: string)
local function with_text(prompt, text, use)
  if text ~= "" then
    return use(text)
  end
  vim.ui.input({ prompt = prompt }, function(typed)
    return typed and typed ~= "" and use(typed)
  end)
end

---@param name string One of the server's slash commands.
---@param text string
---@param place deskmate.Place
local function act(name, text, place)
  local function send(argument)
    status.notify("working. :Deskmate stop cancels.")
    thread.send(vim.trim(("/%s %s"):format(name, argument)), place, function(turn)
      status.notify(turn.error or turn.answer, vim.log.levels.WARN)
    end)
  end
  if name == "explain" or name == "summarize" or name == "commit" then
    inline.ask(vim.trim(("/%s %s"):format(name, text)), place)
  elseif name == "edit" then
    with_text("Edit: ", text, send)
  else
    send(text)
  end
end

local function pick_model()
  local root = server.root(0)
  server.ask(root, "deskmate/models", {}, function(result)
    vim.ui.select(result.models, {
      prompt = "Model",
      format_item = function(model)
        return ("%s %s (%s)"):format(model.current and "*" or " ", model.name, model.detail)
      end,
    }, function(model)
      if model then
        server.ask(root, "deskmate/selectModel", { name = model.name }, function()
          status.notify(model.name .. " answers from the next question on.")
        end)
      end
    end)
  end)
end

---@type table<string, fun(text: string, lines?: integer[])>
local subcommands = {
  ask = function(text, lines)
    local place = buffers.place(0, lines)
    with_text("Ask: ", text, function(question)
      panel.reveal(place.root)
      thread.send(question, place)
    end)
  end,
  chat = function(_, lines)
    panel.open(lines)
  end,
  new = function()
    thread.open(server.root(0))
    panel.open()
  end,
  accept = function()
    review.resolve(true)
  end,
  reject = function()
    review.resolve(false)
  end,
  status = function()
    status.notify(status.text() ~= "" and status.text() or "the server has not started.")
  end,
  model = pick_model,
  restart = server.restart,
  retry = panel.retry,
  review = review.open,
  stop = turns.stop_all,
  threads = panel.pick_thread,
}
for name in ("annotate commit docstring edit explain fix simplify summarize tests"):gmatch("%S+") do
  subcommands[name] = function(text, lines)
    act(name, text, buffers.place(0, lines))
  end
end

---@param args vim.api.keyset.create_user_command.command_args
function M.run(args)
  local name, text = args.args:match("^%s*(%S*)%s*(.*)$")
  local subcommand = subcommands[name == "" and "chat" or name]
  if not subcommand then
    return status.notify(
      ("there is no `%s`. To ask, use :Deskmate ask …"):format(name),
      vim.log.levels.ERROR
    )
  end
  subcommand(text, args.range > 0 and { args.line1, args.line2 } or nil)
end

---@param params table The argument of a `deskmate.run` command.
---@param buf integer
function M.run_code_action(params, buf)
  act(params.text:sub(2), "", { root = server.root(buf), params = params })
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local names = line:find("Deskmate%s+%S*$") and vim.tbl_keys(subcommands) or {}
  table.sort(names)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, names)
end

return M
