// The choice of a pivot, as in LAPACK: the first of the largest magnitudes.

#include "common/types.h"

// Sizes are compared by their bits, so that NaN is the largest, and some row always wins.
typedef struct {
    real_bits size;
    uint place;
} Candidate;

DEVICE Candidate no_candidate() {
    const Candidate none = {0, ~0u};
    return none;
}

DEVICE Candidate candidate_of(value x, uint place) {
    const Real size = {magnitude(x)};
    const Candidate candidate = {size.bits, place};
    return candidate;
}

DEVICE Candidate better(const Candidate a, const Candidate b) {
    return (b.size > a.size) | (b.size == a.size & b.place < a.place) ? b : a;
}
