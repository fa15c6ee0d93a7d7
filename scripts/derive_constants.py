#!/usr/bin/env python3
"""Prints src/math/constants.h, derived from the one parameter of BLS12-381."""

X = -0xD201000000010000
R = X**4 - X**2 + 1
P = (X - 1) ** 2 * R // 3 + X
TWO_ADICITY = 32
MULTIPLICATIVE_GENERATOR = 7  # of Fr; it fixes which root of unity the keys were made with


def limbs(name: str, value: int, count: int) -> str:
    words = [f"LIMB(0x{value >> (64 * i) & (2**64 - 1):016x})" for i in range(count)]
    lines = [", ".join(words[i : i + 3]) for i in range(0, count, 3)]
    return f"#define {name} \\\n    " + ", \\\n    ".join(lines)


def field(prefix: str, modulus: int, count: int) -> list[str]:
    radix = 2 ** (64 * count)
    return [
        limbs(f"{prefix}_MODULUS", modulus, count),
        limbs(f"{prefix}_ONE", radix % modulus, count),
        limbs(f"{prefix}_RADIX_SQUARED", radix**2 % modulus, count),
        f"#define {prefix}_NEGATED_INVERSE 0x{-pow(modulus, -1, 2**64) % 2**64:016x}ULL",
    ]


def main() -> None:
    root = pow(MULTIPLICATIVE_GENERATOR, (R - 1) >> TWO_ADICITY, R)
    print("/* Written by scripts/derive_constants.py. Limbs are little-endian. */")
    print("#pragma once\n\n/* clang-format off */")
    print("\n".join(field("FP", P, 6) + field("FR", R, 4)))
    print(f"#define FR_TWO_ADICITY {TWO_ADICITY}")
    print("/* Of order 2^FR_TWO_ADICITY, in Montgomery form. */")
    print(limbs("FR_ROOT_OF_UNITY", root * 2**256 % R, 4))
    print("/* clang-format on */")


if __name__ == "__main__":
    main()
