# Included into llama.cpp's project. The binding forces on the `common` library,
# which it never loads and which is more than half of the compile.
set(LLAMA_BUILD_COMMON OFF)
