/* What this program was built from. */
#pragma once

typedef struct {
    /* Twelve digits; then "-dirty." and a digest of the changes, if any. Or "unknown". */
    const char *commit;
    const char *cuda_architectures; /* such as "sm_86 sm_90 compute_90"; empty without CUDA */
} build_info_t;

extern const build_info_t build_info;
