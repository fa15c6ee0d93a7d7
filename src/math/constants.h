/* Written by scripts/derive_constants.py. Limbs are little-endian. */
#pragma once

/* clang-format off */
#define FP_MODULUS \
    LIMB(0xb9feffffffffaaab), LIMB(0x1eabfffeb153ffff), LIMB(0x6730d2a0f6b0f624), \
    LIMB(0x64774b84f38512bf), LIMB(0x4b1ba7b6434bacd7), LIMB(0x1a0111ea397fe69a)
#define FP_ONE \
    LIMB(0x760900000002fffd), LIMB(0xebf4000bc40c0002), LIMB(0x5f48985753c758ba), \
    LIMB(0x77ce585370525745), LIMB(0x5c071a97a256ec6d), LIMB(0x15f65ec3fa80e493)
#define FP_RADIX_SQUARED \
    LIMB(0xf4df1f341c341746), LIMB(0x0a76e6a609d104f1), LIMB(0x8de5476c4c95b6d5), \
    LIMB(0x67eb88a9939d83c0), LIMB(0x9a793e85b519952d), LIMB(0x11988fe592cae3aa)
#define FP_NEGATED_INVERSE 0x89f3fffcfffcfffdULL
#define FR_MODULUS \
    LIMB(0xffffffff00000001), LIMB(0x53bda402fffe5bfe), LIMB(0x3339d80809a1d805), \
    LIMB(0x73eda753299d7d48)
#define FR_ONE \
    LIMB(0x00000001fffffffe), LIMB(0x5884b7fa00034802), LIMB(0x998c4fefecbc4ff5), \
    LIMB(0x1824b159acc5056f)
#define FR_RADIX_SQUARED \
    LIMB(0xc999e990f3f29c6d), LIMB(0x2b6cedcb87925c23), LIMB(0x05d314967254398f), \
    LIMB(0x0748d9d99f59ff11)
#define FR_NEGATED_INVERSE 0xfffffffeffffffffULL
#define FR_TWO_ADICITY 32
/* Of order 2^FR_TWO_ADICITY, in Montgomery form. */
#define FR_ROOT_OF_UNITY \
    LIMB(0xb9b58d8c5f0e466a), LIMB(0x5b1b4c801819d7ec), LIMB(0x0af53ae352a31e64), \
    LIMB(0x5bf3adda19e9b27b)
/* clang-format on */
