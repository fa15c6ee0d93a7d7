/* The one file that a new commit compiles again. */
#include "cli/build_info.h"

#include "build_info.inc"

const build_info_t build_info = {BUILD_COMMIT, BUILD_CUDA_ARCHITECTURES};
