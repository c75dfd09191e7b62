---The thread that the chat is in, whether or not its panel is open.
local buffers = require("deskmate.buffers")
local review = require("deskmate.review")
local server = require("deskmate.server")
local status = require("deskmate.status")
local turns = require("deskmate.turn")

local M = {
  ---@type string?
  root = nil,
  ---@type string?
  name = nil,
  ---@type deskmate.Turn[]
  turns = {},
  on_change = function() end,
}

---@class deskmate.Origin The thread that made a proposal.
---@field root string
---@field name? string

---@type table<deskmate.Origin, boolean>
local origins = setmetatable({}, { __mode = "k" })
local is_unread = false
review.on_change = function()
  M.on_change()
end

---Holds the name of a workspace's last thread.
local function record(root)
  return vim.fs.joinpath(vim.fn.stdpath("state"), "deskmate", vim.fn.sha256(root):sub(1, 16))
end

---Changes whenever the user types or moves.
local function activity()
  return table.concat(
    { vim.fn.win_getid(), vim.b.changedtick, vim.fn.line("."), vim.fn.col(".") },
    " "
  )
end

---@param root string
---@param name? string
local function remember(root, name)
  if root == M.root then
    M.name = name
  end
  vim.fn.mkdir(vim.fs.dirname(record(root)), "p")
  vim.fn.writefile({ name }, record(root))
end

---The thread that a message from this workspace goes to. Nil is a new one.
---@param root string
---@return string?
function M.name_in(root)
  if root == M.root then
    return M.name
  end
  return vim.fn.filereadable(record(root)) == 1 and vim.fn.readfile(record(root))[1] or nil
end

local function origin_of(root, name)
  local origin = { root = root, name = name }
  origins[origin] = true
  return origin
end

---Fetches the stored turns. Without a server, that is left for the next time.
---@param done? fun()
local function read(done)
  local list, root, name = M.turns, M.root, M.name
  is_unread = false
  server.request(root, "deskmate/thread", { thread = name }, function(err, result)
    -- A thread that has had only commands such as /memory was never stored.
    if err and err.code ~= vim.lsp.protocol.ErrorCodes.InvalidParams and list == M.turns then
      is_unread = true
    end
    for index, turn in ipairs(result and result.turns or {}) do
      table.insert(list, index, turn)
      if turn.proposal and turn.proposal.outcome == "pending" then
        review.keep(origin_of(root, name), turn.proposal)
      end
    end
    M.on_change()
    if done then
      done()
    end
  end)
end

---An answer that would run on unseen is stopped.
---@param root string
---@param name? string Nil starts a new thread.
---@param running? deskmate.Turn Its only turn, if that is not stored yet.
---@param done? fun() Called once its turns are there.
function M.open(root, name, running, done)
  for _, turn in ipairs(M.turns) do
    if turn.stop then
      turn.stop()
    end
  end
  M.root, M.turns, is_unread = root, { running }, false
  remember(root, name)
  M.on_change()
  if name and not running then
    read(done)
  elseif done then
    done()
  end
end

---Goes back to the workspace's last thread, unless the chat is in that workspace already.
---@param root string
---@param done? fun()
function M.enter(root, done)
  if root ~= M.root then
    M.open(root, M.name_in(root), nil, done)
  elseif is_unread then
    read(done)
  elseif done then
    done()
  end
end

---Follows a rename, or with no `new` name a deletion.
---@param root string
---@param old string
---@param new? string
function M.replace(root, old, new)
  for origin in pairs(origins) do
    if origin.root == root and origin.name == old then
      origin.name = new
      if not new then
        review.withdraw_from(origin)
      end
    end
  end
  if M.name_in(root) ~= old then
    return
  elseif root == M.root and not new then
    return M.open(root)
  end
  remember(root, new)
end

---@param question string
---@param place deskmate.Place
---@param done? fun(turn: deskmate.Turn)
function M.send(question, place, done)
  M.enter(place.root)
  local list, asked_at = M.turns, activity()
  local turn = turns.start(question, place, M.name, function(turn)
    if list == M.turns and turn.thread and not M.name then
      remember(place.root, turn.thread)
    end
    M.on_change()
    local is_waiting = activity() == asked_at
    if turn.replaces then
      review.withdraw(turn.replaces)
    end
    for _, earlier in ipairs(turn.undoes and list or {}) do
      if earlier.proposal and earlier.proposal.id == turn.undoes then
        review.undone(origin_of(place.root, turn.thread), earlier.proposal, "Undone.")
      end
    end
    if not turn.stop and turn.proposal then
      review.offer(origin_of(place.root, turn.thread), turn.proposal, is_waiting)
    elseif not turn.stop and done then
      done(turn)
    end
  end)
  table.insert(list, turn)
  turn.again = buffers.track(place)
  M.on_change()
end

---@param id? string The default is the last change that was accepted in this thread.
function M.undo(id)
  local turn = vim.iter(M.turns):rev():find(function(each)
    return each.proposal and each.proposal.canUndo and (not id or each.proposal.id == id)
  end)
  if not turn then
    return status.notify("this thread has no accepted change to undo.")
  end
  review.undo(origin_of(M.root, M.name), turn.proposal)
end

---@param place deskmate.Place For a turn from an earlier run, whose own is not known.
function M.retry(place)
  local last = M.turns[#M.turns]
  if not last then
    return status.notify("there is nothing to retry.")
  end
  turns.stop_all()
  if place.root ~= M.root then
    place = { root = M.root, params = {} }
  end
  M.send(last.question, last.again and last.again() or place)
end

---@param root string
---@param chosen fun()
function M.pick(root, chosen)
  server.ask(root, "deskmate/threads", {}, function(result)
    -- An inline answer's thread is listed only once it has been continued.
    local listed = vim.tbl_filter(function(each)
      return each.turns > 1 or each.name == M.name or not vim.startswith(each.name, "inline-")
    end, result.threads)
    vim.ui.select({ { title = "New thread" }, unpack(listed, 1, math.min(#listed, 200)) }, {
      prompt = "Thread",
      format_item = function(item)
        return item.name and os.date("%b %d %H:%M  ", math.floor(item.updated)) .. item.title
          or item.title
      end,
    }, function(item)
      if item then
        M.open(root, item.name)
        chosen()
      end
    end)
  end)
end

return M
