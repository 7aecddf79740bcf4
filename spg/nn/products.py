"""A matrix times one vector, for kernels in which a call to torch would cost more than the sums."""

from spg.core.arrays import Floats, Ints, compiled_sums


@compiled_sums
def multiply_rows(matrix: Floats, rows: Ints, vector: Floats, products: Floats) -> None:
    """`products[: len(rows)] = matrix[rows] @ vector`. Four rows share each load of the vector."""
    last, zero = len(rows) - 1, vector.dtype.type(0)
    for first in range(0, len(rows), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        p, q, r, s = rows[first], rows[second], rows[third], rows[fourth]
        a = b = c = d = zero
        for unit in range(len(vector)):
            a += matrix[p, unit] * vector[unit]
            b += matrix[q, unit] * vector[unit]
            c += matrix[r, unit] * vector[unit]
            d += matrix[s, unit] * vector[unit]
        products[first], products[second], products[third], products[fourth] = a, b, c, d
