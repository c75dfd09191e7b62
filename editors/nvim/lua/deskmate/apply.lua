---`workspace/applyEdit`: all of an edit, or none of it.
---
---Neovim's own handler applies a stale edit to a fresh file, calls a skipped one applied, saves what
---it renames, and stops halfway at a failure.
local buffers = require("deskmate.buffers")
local files = require("deskmate.files")
local server = require("deskmate.server")

---@class deskmate.Change One of `documentChanges`, with its buffer.
---@field kind "create"|"edit"|"rename"|"delete"
---@field uri string
---@field buf integer
---@field path string
---@field to? string
---@field version? integer
---@field edits? lsp.TextEdit[]
---@field aside? string

---@param undo deskmate.Undo
---@return deskmate.Change
local function read(change, undo)
  local uri = change.oldUri or change.uri or change.textDocument.uri
  local buf = buffers.of(uri)
  if change.kind == "create" and not vim.api.nvim_buf_is_loaded(buf) then
    table.insert(undo, function()
      files.wipe(buf)
    end)
  end
  if change.kind ~= "delete" then
    vim.fn.bufload(buf)
  end
  return {
    kind = change.kind or "edit",
    uri = uri,
    buf = buf,
    path = buffers.is_untitled(uri) and uri or vim.uri_to_fname(uri),
    to = change.newUri and vim.uri_to_fname(change.newUri),
    version = change.textDocument and change.textDocument.version,
    edits = change.edits,
  }
end

local function ensure(condition, path, problem)
  if not condition then
    error(("%s %s"):format(vim.fn.fnamemodify(path, ":."), problem), 0)
  end
end

---@param change deskmate.Change
local function check(change)
  local buf, path, to = change.buf, change.path, change.to
  if change.kind == "edit" then
    local now = buffers.is_untitled(change.uri) and vim.b[buf].changedtick
      or vim.lsp.util.buf_versions[buf]
    ensure(vim.bo[buf].modifiable, path, "is not modifiable")
    ensure(type(change.version) ~= "number" or change.version == now, path, "has changed")
    return
  end
  ensure(files.has_writable_folder(path), path, "is not in a writable folder")
  if change.kind == "create" then
    local is_empty = vim.api.nvim_buf_call(buf, vim.fn.wordcount).bytes == 0
    ensure(is_empty and not files.exists(path), path, "exists already")
  elseif change.kind == "delete" then
    ensure(not vim.bo[buf].modified, path, "has unsaved text")
  elseif to then
    local other = files.buffer_named(to)
    ensure(not (files.exists(to) or other and vim.bo[other].modified), to, "exists already")
    ensure(files.has_writable_folder(to), to, "is not in a writable folder")
  end
end

---@param change deskmate.Change
---@param undo deskmate.Undo
local function change_disk(change, undo)
  if not files.exists(change.path) then
    return -- a new file is only a buffer, until the user saves it
  elseif change.kind == "rename" then
    files.move(change.path, change.to, undo)
  elseif change.kind == "delete" then
    change.aside = files.set_aside(change.path, undo)
  end
end

local function edit_text(buf, edits, encoding, undo)
  server.attach(buf)
  vim.api.nvim_buf_call(buf, function()
    vim.cmd("let &l:undolevels = &l:undolevels") -- an undo step of its own
  end)
  local before = vim.fn.undotree(buf).seq_cur
  table.insert(undo, function()
    vim.api.nvim_buf_call(buf, function()
      vim.cmd("silent undo " .. before)
    end)
  end)
  if vim.api.nvim_buf_call(buf, vim.fn.wordcount).bytes > 0 then
    vim.lsp.util.apply_text_edits(edits, buf, encoding)
  elseif edits[1] and edits[1].newText ~= "" then
    -- An empty buffer has one line all the same, which an insertion would leave behind.
    local text = edits[1].newText:gsub("\n$", "")
    vim.api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(text, "\n"))
  end
end

---@param change deskmate.Change
---@param undo deskmate.Undo
local function change_buffer(change, encoding, undo)
  if change.kind == "edit" then
    edit_text(change.buf, change.edits, encoding, undo)
  elseif change.kind == "rename" then
    table.insert(undo, function()
      if change.buf == files.buffer_named(change.to) then
        files.rename_buffer(change.buf, change.path)
      end
    end)
    files.rename_buffer(change.buf, change.to)
  end
end

---What cannot be taken back, and so comes when all else has worked.
---@param change deskmate.Change
local function finish(change)
  local buf = change.buf
  if change.kind == "delete" then
    if change.aside then
      vim.uv.fs_unlink(change.aside)
    end
    return files.wipe(buf)
  end
  vim.bo[buf].buflisted = true
  server.attach(buf)
  if buffers.is_untitled(change.uri) then
    buffers.send_untitled(server.ready(server.root(buf)), buf)
  elseif not files.exists(vim.api.nvim_buf_get_name(buf)) then
    vim.bo[buf].modified = true -- or `:wall` would pass over an empty file
    files.make_folder_on_save(buf)
  end
end

---@param edit lsp.WorkspaceEdit
---@param encoding string
---@return lsp.ApplyWorkspaceEditResult
return function(edit, encoding)
  local changes, undo = {}, {}
  local worked, problem = pcall(function()
    for index, change in ipairs(edit.documentChanges) do
      changes[index] = read(change, undo)
    end
    vim.iter(changes):each(check)
    for _, change in ipairs(changes) do
      change_disk(change, undo)
    end
    for _, change in ipairs(changes) do
      change_buffer(change, encoding, undo)
    end
  end)
  if not worked then
    vim.iter(undo):rev():each(pcall)
    return { applied = false, failureReason = (tostring(problem):gsub("^.-%.lua:%d+: ", "")) }
  end
  vim.iter(changes):each(finish)
  return { applied = true }
end
