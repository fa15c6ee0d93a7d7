/* The body of a function that sets INVERSE(i) to 1 / VALUE(i) in FIELD, for each i below `count`.
 */

FIELD(t) product = FIELD(one)();
for (size_t i = 0; i < count; i++) {
    INVERSE(i) = product;
    if (!FIELD(is_zero)(VALUE(i)))
        product = FIELD(mul)(product, VALUE(i));
}
product = FIELD(inverse)(product);
for (size_t i = count; i-- > 0;) {
    if (FIELD(is_zero)(VALUE(i))) {
        INVERSE(i) = VALUE(i);
    } else {
        INVERSE(i) = FIELD(mul)(INVERSE(i), product);
        product = FIELD(mul)(product, VALUE(i));
    }
}

#undef FIELD
