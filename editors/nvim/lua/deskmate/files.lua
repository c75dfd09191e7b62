---Moves and removes files, and the buffers that show them. Nothing here saves a buffer.
local M = {}

---@alias deskmate.Undo fun()[] What takes back the steps so far, the earliest first.

---@param path string
---@return boolean
function M.exists(path)
  return vim.uv.fs_lstat(path) ~= nil
end

---Whether a file of this name could be made or removed, if need be in new folders.
---@param path string
---@return boolean
function M.has_writable_folder(path)
  local nearest = vim.iter(vim.fs.parents(path)):find(M.exists)
  return vim.fn.filewritable(nearest) == 2
end

---Unlike `bufnr()`, this takes no pattern, and unlike `bufadd()` it makes no buffer.
---@param path string
---@return integer?
function M.buffer_named(path)
  return vim.fn.bufexists(path) == 1 and vim.fn.bufadd(path) or nil
end

local function make_folder(folder, undo)
  if not M.exists(folder) then
    make_folder(vim.fs.dirname(folder), undo)
    assert(vim.uv.fs_mkdir(folder, tonumber("777", 8)))
    table.insert(undo, function()
      vim.uv.fs_rmdir(folder)
    end)
  end
end

---@param from string
---@param to string
---@param undo deskmate.Undo
function M.move(from, to, undo)
  make_folder(vim.fs.dirname(to), undo)
  local moved, _, code = vim.uv.fs_rename(from, to)
  assert(moved, ("it could not move %s (%s)"):format(vim.fn.fnamemodify(from, ":."), code))
  table.insert(undo, function()
    assert(vim.uv.fs_rename(to, from))
  end)
end

---The half of a deletion that can be taken back.
---@param path string
---@param undo deskmate.Undo
---@return string aside
function M.set_aside(path, undo)
  local aside = vim.fs.joinpath(vim.fs.dirname(path), (".deskmate-%d"):format(vim.uv.hrtime()))
  M.move(path, aside, undo)
  return aside
end

---@param buf integer
function M.make_folder_on_save(buf)
  vim.api.nvim_create_autocmd("BufWritePre", {
    buffer = buf,
    once = true,
    callback = function(event)
      vim.fn.mkdir(vim.fs.dirname(event.match), "p")
    end,
  })
end

---Its windows stay open.
---@param buf integer
function M.wipe(buf)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.api.nvim_win_call(win, function()
      local other = vim.fn.bufnr("#")
      vim.cmd(other ~= buf and vim.fn.buflisted(other) == 1 and "buffer! #" or "enew!")
    end)
  end
  if vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_delete(buf, { force = true })
  end
end

---After `:file`, `:write` takes the file for another's and fails with E13, until the buffer has
---been written once. A write that an autocommand swallows counts.
local function adopt_file(buf)
  local swallow = vim.api.nvim_create_autocmd("BufWriteCmd", { buffer = buf, command = ":" })
  vim.cmd("silent! write!")
  vim.api.nvim_del_autocmd(swallow)
end

---Keeps the text and the undo history. Neovim's own way is `:saveas`, which would save.
---@param buf integer
---@param path string
function M.rename_buffer(buf, path)
  local old, clients = vim.api.nvim_buf_get_name(buf), vim.lsp.get_clients({ bufnr = buf })
  local function free(name)
    local other = M.buffer_named(name)
    if other and not vim.bo[other].modified then
      M.wipe(other)
    end
  end
  free(path)
  vim.api.nvim_buf_call(buf, function()
    for _, client in ipairs(clients) do
      vim.lsp.buf_detach_client(buf, client.id)
    end
    vim.cmd("silent keepalt file " .. vim.fn.fnameescape(vim.fn.fnamemodify(path, ":.")))
    adopt_file(buf)
    local filetype = vim.filetype.match({ buf = buf }) or vim.bo[buf].filetype
    for _, client in ipairs(clients) do
      if vim.list_contains(client.config.filetypes or { filetype }, filetype) then
        vim.lsp.buf_attach_client(buf, client.id)
      end
    end
    if filetype ~= vim.bo[buf].filetype then
      vim.bo[buf].filetype = filetype
    end
  end)
  free(old) -- `:file` leaves an empty buffer under the old name
end

return M
