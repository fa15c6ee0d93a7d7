/* The fields as processors other than x86-64 compute them. */
#define PORTABLE_CARRIES
#include "math/field_cases.inc"
