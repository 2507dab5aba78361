// Turing has no asynchronous copies, so there these names stand for plain ones.

#include "gemm/ampere.cuh"

#if IS_FOR_TURING

template <int SIZE, bool THROUGH_L1>
DEVICE void copy_at_once(uint destination, const void *source, int bytes, bool wanted) {
    struct ALIGNED(SIZE) Piece { uint words[SIZE / 4]; } piece = {};
    // A piece is aligned, so it lies in the allocation if any of its bytes does.
    if (wanted && bytes > 0) piece = *(const Piece *)source;
#pragma unroll
    for (int i = 0; i < SIZE / 4; i++)
        if (bytes < 4 * i + 4) piece.words[i] &= (1u << 8 * max(bytes - 4 * i, 0)) - 1;
    uchar *memory = dynamic_shared_memory();
    if (wanted) *(Piece *)(memory + (destination - shared_address(memory))) = piece;
}

template <int PENDING> DEVICE void await_nothing() {}

#define copy_async copy_at_once
#define commit_copies await_nothing<0>
#define await_copies await_nothing

#endif
