---The one language server, and the buffers and folders that it knows.
local config = require("deskmate.config")
local program = require("deskmate.program")
local status = require("deskmate.status")

local M = {}

---@type vim.lsp.Client?
local client
---Set by a failure, so that opening more files does not repeat its message.
local halted = false
---@type table<string, boolean>
local folders = {}
---@type table<function, boolean>
local waiting = {}
---@type table<string, fun(event: table)>
M.streams = {}

local function is_file(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == "" and name ~= "" and not name:find("^%a[%w+.-]+://")
end

---The buffer's repository; else the current folder, if it holds the buffer; else its own folder.
---@param buf integer
---@return string
function M.root(buf)
  local cwd = vim.fn.getcwd()
  local path = is_file(buf) and vim.fs.dirname(vim.api.nvim_buf_get_name(buf)) or cwd
  return vim.fs.root(path, ".git") or (vim.fs.relpath(cwd, path) and cwd) or path
end

local function fail(message)
  halted = true
  status.set({ state = "error" })
  status.notify(message, vim.log.levels.ERROR)
end

local function on_exit(code, signal, id)
  if not client or client.id ~= id or vim.v.exiting ~= vim.NIL then
    return
  end
  client = nil
  local why = ("the server stopped (code %d, signal %d)."):format(code, signal)
  fail(why .. " Run :Deskmate restart; its log is " .. vim.lsp.log.get_filename())
  for finish in pairs(waiting) do
    finish({ message = why })
  end
end

---Not `vim.ui.select`: a picker cuts its prompt to one line, and this is what the user agrees to.
---@param params lsp.ShowMessageRequestParams
local function ask_user(_, params)
  local lines, actions = vim.split(params.message, "\r?\n"), params.actions or {}
  for index, action in ipairs(actions) do
    table.insert(lines, ("%d: %s"):format(index, action.title))
  end
  local answered, choice = pcall(vim.fn.inputlist, vim.tbl_map(vim.fn.strtrans, lines))
  return answered and actions[choice] or vim.NIL
end

---Neovim tells a server only of that server's own diagnostics, and ours has none to fix.
---@param started vim.lsp.Client
local function share_diagnostics(started)
  local request = started.request
  started.request = function(self, method, params, ...)
    if method == "textDocument/codeAction" then
      local buf = vim.uri_to_bufnr(params.textDocument.uri)
      local all = require("deskmate.buffers").diagnostics(buf, self.offset_encoding, params.range)
      params = vim.tbl_extend("force", params, {
        context = vim.tbl_extend("force", params.context or {}, { diagnostics = all }),
      })
    end
    return request(self, method, params, ...)
  end
end

local function start(root)
  local options, command = config(), program.command()
  if not command then
    local cure = program.can_install() and "Run :Deskmate install." or "Correct the `cmd` option."
    return fail(("`%s` is not on PATH. %s"):format(options.cmd[1], cure))
  end
  folders, halted = { [root] = true }, false
  local id = vim.lsp.start({
    name = "deskmate",
    cmd = command,
    cmd_env = options.env,
    root_dir = root,
    -- With no delay, the server has seen all typing before any request of ours.
    flags = { debounce_text_changes = 0 },
    -- A turn's progress comes as its own events.
    capabilities = {
      window = { workDoneProgress = false },
      experimental = { deskmateSave = true, deskmateInput = true },
    },
    on_init = function(started)
      started.server_capabilities.hoverProvider = false -- that is for editors without a plugin
      share_diagnostics(started)
    end,
    on_exit = vim.schedule_wrap(on_exit),
    commands = {
      ["deskmate.run"] = function(command, ctx)
        require("deskmate.commands").run_code_action(command.arguments[1], ctx.bufnr)
      end,
    },
    handlers = {
      ["deskmate/status"] = function(_, params)
        status.set(params)
      end,
      ["deskmate/completionStatus"] = function(_, params)
        require("deskmate.completion").hear(params)
      end,
      ["$/progress"] = function(err, params, ctx)
        if M.streams[params.token] then
          return M.streams[params.token](params.value)
        end
        return vim.lsp.handlers["$/progress"](err, params, ctx)
      end,
      ["deskmate/save"] = function(_, params)
        return require("deskmate.save")(params)
      end,
      ["deskmate/input"] = function(_, params)
        local answered, text = pcall(vim.fn.input, params.prompt .. ": ", params.value)
        return answered and text or vim.NIL
      end,
      ["window/showMessageRequest"] = ask_user,
      ["workspace/applyEdit"] = function(_, params)
        return require("deskmate.apply")(params.edit, assert(client).offset_encoding)
      end,
    },
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  client = id and vim.lsp.get_client_by_id(id) or nil
  vim.iter(vim.api.nvim_list_bufs()):each(M.attach)
end

---@param buf integer
function M.attach(buf)
  if client and vim.api.nvim_buf_is_loaded(buf) and is_file(buf) then
    vim.lsp.buf_attach_client(buf, client.id)
  end
end

---@param buf integer
function M.on_buffer(buf)
  if not client and not halted and config().autostart and is_file(buf) then
    start(M.root(buf))
  end
  M.attach(buf)
end

---The running client, which knows of `root`. Nil after a message to the user.
---@param root string
---@return vim.lsp.Client?
function M.ready(root)
  if not client then
    start(root)
  end
  vim.wait(10000, function()
    return not client or client.initialized == true
  end, 10)
  if client and client.initialized and not folders[root] then
    folders[root] = true
    local added = { { uri = vim.uri_from_fname(root), name = root } }
    client:notify(
      "workspace/didChangeWorkspaceFolders",
      { event = { added = added, removed = {} } }
    )
  end
  return client and client.initialized and client or nil
end

---The client, if it is ready and has the current buffer. Never waits.
---@return vim.lsp.Client?
function M.attached()
  return client and client.initialized and vim.lsp.buf_is_attached(0, client.id) and client or nil
end

---@return boolean
function M.is_running()
  return client ~= nil and client.initialized == true
end

---@param root string
---@param method string
---@param params table
function M.notify(root, method, params)
  local running = M.ready(root)
  if running then
    running:notify(method, vim.tbl_extend("keep", params, { workspace = vim.uri_from_fname(root) }))
  end
end

---`done` is called exactly once, also if the server dies or the request is cancelled.
---@param root string
---@param method string
---@param params table
---@param done fun(err?: {code?: integer, message: string}, result?: any)
---@return fun() cancel
function M.request(root, method, params, done)
  local function finish(err, result)
    if waiting[finish] then
      waiting[finish] = nil
      done(err, result)
    end
  end
  waiting[finish] = true
  local running, id = M.ready(root), nil
  if running then
    params = vim.tbl_extend("keep", params, { workspace = vim.uri_from_fname(root) })
    id = select(2, running:request(method, params, finish))
  end
  if not id then
    finish({ message = "the server is not running. See :checkhealth deskmate." })
  end
  return function()
    if running and id and waiting[finish] then
      running:cancel_request(id)
      finish({ code = vim.lsp.protocol.ErrorCodes.RequestCancelled, message = "Stopped." })
    end
  end
end

---Like `request`, but a failure is only shown.
---@param done fun(result: any)
function M.ask(root, method, params, done)
  return M.request(root, method, params, function(err, result)
    if err then
      return status.notify(err.message, vim.log.levels.ERROR)
    end
    done(result)
  end)
end

function M.restart()
  local old = client
  client = nil
  for finish in pairs(waiting) do
    finish({ message = "the server was restarted." })
  end
  if old then
    old:stop()
  end
  start(M.root(0))
end

return M
