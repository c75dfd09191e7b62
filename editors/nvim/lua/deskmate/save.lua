---`deskmate/save`: what LSP cannot ask for. It follows an accepted edit, or the undo of one.
local files = require("deskmate.files")

---@class deskmate.FileToSave
---@field uri string
---@field data? string In Base64. Without it, the buffer is saved.
---@field mode? integer
---@field isNew boolean

local function ensure(condition, problem)
  if not condition then
    error(problem, 0)
  end
  return condition
end

---@param file deskmate.FileToSave
local function save(file)
  local path = vim.uri_to_fname(file.uri)
  local buf = files.buffer_named(path)
  local is_modified = buf and vim.bo[buf].modified
  if not file.data then
    return is_modified
      and vim.api.nvim_buf_call(buf, function()
        vim.cmd("silent write")
      end)
  end
  ensure(not is_modified, "it has unsaved text")
  vim.fn.mkdir(vim.fs.dirname(path), "p")
  local mode = file.mode or tonumber("666", 8)
  local handle = ensure(vim.uv.fs_open(path, file.isNew and "wx" or "w", mode))
  local written, problem = vim.uv.fs_write(handle, vim.base64.decode(file.data))
  vim.uv.fs_close(handle)
  ensure(written, problem)
  if file.mode then
    vim.uv.fs_chmod(path, file.mode)
  end
  if buf and vim.api.nvim_buf_is_loaded(buf) then
    vim.api.nvim_buf_call(buf, function()
      vim.cmd("silent edit!")
    end)
  end
end

---@param params { files: deskmate.FileToSave[] }
return function(params)
  local failures = {}
  for _, file in ipairs(params.files) do
    local worked, problem = pcall(save, file)
    if not worked then
      local name = vim.fn.fnamemodify(vim.uri_to_fname(file.uri), ":.")
      table.insert(failures, ("%s: %s"):format(name, problem))
    end
  end
  return { failures = failures }
end
