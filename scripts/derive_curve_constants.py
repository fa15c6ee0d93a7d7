#!/usr/bin/env python3
"""Prints src/math/curve_constants.h: the generators, and the constants of the Frobenius maps."""

from itertools import count

from derive_constants import P, R, X, limbs

Fp2 = tuple[int, int]  # c0 + c1 u, where u^2 = -1; Fp is the part with c1 = 0
Point = tuple[Fp2, Fp2] | None
XI = (1, 1)  # neither a square nor a cube: the tower and the twist are built on it
G1_COFACTOR = (X - 1) ** 2 // 3
G2_COFACTOR = (X**8 - 4 * X**7 + 5 * X**6 - 4 * X**4 + 6 * X**3 - 4 * X**2 - 4 * X + 13) // 9


def add(a: Fp2, b: Fp2, sign: int = 1) -> Fp2:
    return (a[0] + sign * b[0]) % P, (a[1] + sign * b[1]) % P


def mul(a: Fp2, b: Fp2) -> Fp2:
    return (a[0] * b[0] - a[1] * b[1]) % P, (a[0] * b[1] + a[1] * b[0]) % P


def inverse(a: Fp2) -> Fp2:
    return mul((a[0], -a[1]), (pow(a[0] ** 2 + a[1] ** 2, -1, P), 0))


def power(a: Fp2, exponent: int) -> Fp2:
    result = (1, 0)
    for bit in f"{exponent:b}":
        result = mul(mul(result, result), a if bit == "1" else (1, 0))
    return result


def lesser_root(a: Fp2) -> Fp2 | None:
    """As p^2 = 9 mod 16, a^((p^2 + 7) / 16) is a root but for an eighth root of unity."""
    eighth = power(XI, (P**2 - 1) // 8)
    near = power(a, (P**2 + 7) // 16)
    candidates = (mul(near, power(eighth, k)) for k in range(8))
    return min((y for y in candidates if mul(y, y) == a), key=lambda y: y[::-1], default=None)


def point_add(a: Point, b: Point) -> Point:
    if a is None or b is None:
        return a or b
    if a == b:
        slope = mul(mul((3, 0), mul(a[0], a[0])), inverse(add(a[1], a[1])))
    elif a[0] == b[0]:
        return None
    else:
        slope = mul(add(b[1], a[1], -1), inverse(add(b[0], a[0], -1)))
    x = add(mul(slope, slope), add(a[0], b[0]), -1)
    return x, add(mul(slope, add(a[0], x, -1)), a[1], -1)


def point_mul(point: Point, factor: int) -> Point:
    result: Point = None
    for bit in f"{factor:b}":
        result = point_add(point_add(result, result), point if bit == "1" else None)
    return result


def generator(b: Fp2, cofactor: int) -> tuple[Fp2, Fp2]:
    """The standard choice: the least point of y^2 = x^3 + b that the cofactor does not kill."""
    for x in count():
        y = lesser_root(add(power((x, 0), 3), b))
        in_field = y is not None and (b[1] != 0 or y[1] == 0)
        if y and in_field and (point := point_mul(((x, 0), y), cofactor)):
            return point
    raise AssertionError


def cube_root_of_unity(g1: tuple[Fp2, Fp2]) -> int:
    """The one for which (beta x, y) is -X^2 times (x, y) throughout G1."""
    image = point_mul(g1, -(X**2) % R)
    assert image is not None and image[1] == g1[1]
    return mul(image[0], inverse(g1[0]))[0]


def element(name: str, value: int) -> str:
    return limbs(name, value * 2**384 % P, 6)


def pair(name: str, value: Fp2) -> str:
    return f"{element(f'{name}_C0', value[0])}\n{element(f'{name}_C1', value[1])}"


def main() -> None:
    g1, g2 = generator((4, 0), G1_COFACTOR), generator((4, 4), G2_COFACTOR)
    print("/* Written by scripts/derive_curve_constants.py. Elements are in Montgomery form. */")
    print("#pragma once\n\n/* clang-format off */")
    print("/* The curve's parameter is the negative of this. */")
    print(f"#define CURVE_PARAMETER 0x{-X:x}ULL")
    print(element("G1_GENERATOR_X", g1[0][0]), element("G1_GENERATOR_Y", g1[1][0]), sep="\n")
    print(pair("G2_GENERATOR_X", g2[0]), pair("G2_GENERATOR_Y", g2[1]), sep="\n")
    print("/* (beta x, y) is (x, y) times minus the square of the parameter, throughout G1. */")
    print(element("G1_BETA", cube_root_of_unity(g1)))
    print("/* (1 + u)^(k (p - 1) / 6), which is w^(k p) / w^k. */")
    for k in range(1, 6):
        print(pair(f"FROBENIUS_{k}", power(XI, k * (P - 1) // 6)))
    print("/* clang-format on */")


if __name__ == "__main__":
    main()
