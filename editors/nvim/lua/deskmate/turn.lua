---One turn: the request, and its state as it streams.
local server = require("deskmate.server")
local status = require("deskmate.status")

local M = {}

---@class deskmate.Citation
---@field path string
---@field line integer
---@field endLine integer

---@class deskmate.Step
---@field id? integer
---@field tool string
---@field arguments table
---@field thought? string
---@field result? string

---@class deskmate.Turn
---@field question string
---@field answer string
---@field reasoning? string
---@field steps deskmate.Step[]
---@field citations deskmate.Citation[]
---@field notices? string[]
---@field thread? string
---@field proposal? deskmate.Proposal
---@field replaces? string
---@field undoes? string
---@field unfolded? table<integer|string, boolean> By a step's index, or `reasoning`.
---@field progress? string
---@field error? string
---@field again? fun(): deskmate.Place Where its code is now.
---@field stop? fun() Set while it runs.

local count = 0
---@type table<deskmate.Turn, boolean>
local running = {}

---@param turn deskmate.Turn
local function hear(turn, event)
  if event.kind == "thread" then
    turn.thread = event.thread
  elseif event.kind == "text" then
    turn.answer, turn.progress = turn.answer .. event.text, nil
  elseif event.kind == "reasoning" then
    turn.reasoning, turn.progress = (turn.reasoning or "") .. event.text, "Thinking"
    turn.answer = event.replacesText and "" or turn.answer
  elseif event.kind == "step" then
    turn.reasoning = turn.reasoning and vim.trim(turn.reasoning) .. "\n\n"
    event.thought, turn.answer = turn.answer, ""
    table.insert(turn.steps, event)
  elseif event.kind == "result" then
    for _, step in ipairs(turn.steps) do
      step.result = step.id == event.id and event.result or step.result
    end
  elseif event.kind == "notice" then
    table.insert(turn.notices, event.message)
  elseif event.kind == "progress" then
    turn.progress = event.message .. (event.percentage and (" %d%%"):format(event.percentage) or "")
  end
  status.set_progress(turn.progress)
end

---@param question string
---@param place deskmate.Place
---@param thread? string
---@param changed fun(turn: deskmate.Turn)
---@return deskmate.Turn
function M.start(question, place, thread, changed)
  count = count + 1
  local token = "deskmate-" .. count
  local turn = { question = question, answer = "", progress = "Working" }
  turn.steps, turn.citations, turn.notices = {}, {}, {}
  running[turn] = true
  server.streams[token] = function(event)
    if running[turn] then
      hear(turn, event)
      changed(turn)
    end
  end
  local params = { text = question, thread = thread, partialResultToken = token }
  params = vim.tbl_extend("force", place.params, params)
  local stop = server.request(place.root, "deskmate/chat", params, function(err, result)
    running[turn], turn.stop, turn.progress, turn.error = nil, nil, nil, err and err.message
    server.streams[token] = function() end -- events may still be on their way after a cancel
    for key, value in pairs(result or {}) do
      turn[key] = value
    end
    status.set_progress(nil)
    vim.schedule(function()
      changed(turn)
    end)
  end)
  turn.stop = running[turn] and stop or nil
  return turn
end

---@return boolean
function M.any_running()
  return next(running) ~= nil
end

function M.stop_all()
  for turn in pairs(running) do
    turn.stop()
  end
end

return M
