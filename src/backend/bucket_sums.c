#include "backend/bucket_sums.h"

#define POINT(name) g1_##name
#include "backend/bucket_sums.inc"

#define POINT(name) g2_##name
#include "backend/bucket_sums.inc"
