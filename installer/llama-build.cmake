# Included into llama.cpp's project. The binding forces on the `common` library,
# which it never loads and which is more than half of the compile.
set(LLAMA_BUILD_COMMON OFF)

# GCC 12 takes the AMX tile configuration for unused, and drops the code that writes it. On a Xeon
# with AMX, the first batch then dies of an illegal instruction.
cmake_language(
  DEFER CALL set_source_files_properties ggml/src/ggml-cpu/amx/mmq.cpp DIRECTORY ggml/src
  PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fno-dse;-fno-tree-dse>"
)
