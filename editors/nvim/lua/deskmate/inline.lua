---An answer in a floating window beside the code that it is about.
local buffers = require("deskmate.buffers")
local reply = require("deskmate.reply")
local thread = require("deskmate.thread")
local turns = require("deskmate.turn")

local M = {}

---@param question string
---@param place deskmate.Place
function M.ask(question, place)
  local range, parent = place.params.range, vim.api.nvim_get_current_win()
  local row = range
    and math.max(range["end"].line - (range["end"].character == 0 and 1 or 0), range.start.line)
  row = math.min(math.max(row or 0, vim.fn.line("w0") - 1), vim.fn.line("w$") - 1)
  local below = vim.o.lines - vim.fn.screenpos(parent, row + 1, 1).row - 4
  local above = vim.o.lines - below - 7
  local buf = buffers.scratch("answer", "markdown")
  vim.bo[buf].bufhidden = "wipe"
  pcall(vim.treesitter.start, buf)
  local win = vim.api.nvim_open_win(buf, true, {
    relative = "win",
    bufpos = { row, 0 },
    anchor = below >= math.min(above, 10) and "NW" or "SW",
    width = math.max(math.min(76, vim.api.nvim_win_get_width(parent) - 8), 20),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " Deskmate ",
    footer = " c continue in chat   q close ",
  })
  vim.wo[win][0].wrap, vim.wo[win][0].linebreak = true, true
  local most = math.max(below >= math.min(above, 10) and below or above, 3)

  local lines, targets = {}, {}
  local function render(turn)
    if vim.api.nvim_win_is_valid(win) then
      lines, targets = reply.render(turn)
      buffers.fill(buf, lines)
      vim.api.nvim_win_set_height(win, math.min(vim.api.nvim_win_text_height(win, {}).all, most))
    end
  end
  local is_continued = false
  local name = ("inline-%x"):format(vim.uv.hrtime() % 2 ^ 32)
  local turn = turns.start(question, place, name, function(turn)
    return is_continued and thread.on_change() or render(turn)
  end)
  render(turn)

  local function close()
    vim.api.nvim_win_close(win, true)
  end
  local function continue()
    is_continued, turn.again = true, buffers.track(place)
    close()
    thread.open(place.root, name, turn)
    require("deskmate.panel").open()
  end
  local function toggle()
    local target = targets[vim.fn.line(".")]
    if target and target.toggle then
      reply.toggle(target, function()
        render(turn)
      end)
    end
  end
  buffers.map(buf, {
    ["<CR>"] = { toggle, "Unfold or fold the step" },
    q = { close, "Close" },
    ["<Esc>"] = { close, "Close" },
    ["<C-c>"] = { turns.stop_all, "Stop the answer" },
    c = { continue, "Continue in chat" },
  })
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = buf,
    callback = function()
      return not is_continued and turn.stop and turn.stop()
    end,
  })
end

return M
