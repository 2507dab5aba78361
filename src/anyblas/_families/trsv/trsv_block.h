// One group's work on BLOCK rows of a solve.
//
// The including file first defines the type Solved, and `value solved_value(Solved, int64 j, bool
// urgent)`, which gives an earlier element of the solution. Everything of A is read before the
// elements that it multiplies are asked for, so little is left to do when they come.

#define LAYERS (GROUP_SIZE / BLOCK)
#define CHUNK (LAYERS * LOADS)
REQUIRE(a_group_spans_a_chunk, BLOCK <= GROUP_SIZE && CHUNK <= GROUP_SIZE);

typedef struct {
    value triangle[BLOCK][BLOCK + 1];
    value sums[LAYERS][BLOCK + 1];
    value solved[2][CHUNK > BLOCK ? CHUNK : BLOCK];
} Room;

typedef struct {
    GLOBAL const input *a;  // The batch item's.
    Matrix matrix;
    Region region;
    int64 row;  // The block's first.
    int i, layer;  // The thread takes that row of the block, and every LAYERS-th column from there.
} Block;

DEVICE Block block_at(GLOBAL const input *a, const Matrix matrix, const Region region, int64 row,
                      bool along_rows) {
    const int thread = thread_index();
    const Block block = {a, matrix, region, row, along_rows ? thread / LAYERS : thread % BLOCK,
                         along_rows ? thread % LAYERS : thread / BLOCK};
    return block;
}

// Puts the negated part of the block that is below the diagonal in local memory.
DEVICE void load_triangle(const Block block, LOCAL Room *room) {
    const Window window = window_at(block.region, block.row, block.row + block.layer);
    const uint inside = bits_in_row(window, block.i, LAYERS, BLOCK / LAYERS);
#pragma unroll
    for (int l = 0; l < BLOCK / LAYERS; l++) {
        const int j = block.layer + l * LAYERS;
        input stored = zero_input();
        if (j < block.i && has_bit(inside, l))
            stored = block.a[offset_of(block.matrix, block.row + block.i, block.row + j)];
        room->triangle[j][block.i] = negate(interpret(block.matrix.layout, stored));
    }
}

// Thread i of the first BLOCK gets the sum over columns [begin, end) of row i, times the solution.
DEVICE value sum_columns(const Block block, int64 begin, int64 end, const Solved solved,
                         LOCAL Room *room) {
    GLOBAL const input *row = block.a + offset_along(block.matrix, 0, block.row + block.i);
    begin = larger(begin, first_column(block.region, block.row));
    value sum = zero();
    // Chunks are cut back from the end, so that the last is whole and its reads go out early.
    int buffer = 0;
    for (int64 column = end - larger(0, end - begin + CHUNK - 1) / CHUNK * CHUNK; column < end;
         column += CHUNK, buffer ^= 1) {
        const Window window = window_at(block.region, block.row + block.i, column + block.layer);
        uint inside = bits_in_row(window, 0, LAYERS, LOADS) &
                      bits_between(begin - column - block.layer, CHUNK, LAYERS, LOADS);
        const Line columns = line_from(block.matrix, 1, column + block.layer);
        GLOBAL const input *first = row + offset_along(block.matrix, 1, column + block.layer);
        SETTLE_BITS(inside);
        SETTLE_POINTER(first);
        input stored[LOADS];
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            stored[l] = zero_input();
            if (has_bit(inside, l)) stored[l] = first[offset_after(columns, l * LAYERS)];
        }
        if (thread_index() < CHUNK) {
            const int64 j = column + thread_index();
            room->solved[buffer][thread_index()] =
                j < begin ? zero() : solved_value(solved, j, column + CHUNK == end);
        }
        synchronize_group();
        value other = zero();  // Two chains of additions end sooner than one.
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            const value element = interpret(block.matrix.layout, stored[l]);
            const value xj = room->solved[buffer][block.layer + l * LAYERS];
            if (l % 2) other = multiply_add(element, xj, other);
            else sum = multiply_add(element, xj, sum);
        }
        sum = add(sum, other);
    }

    room->sums[block.layer][block.i] = sum;
    synchronize_group();
    sum = zero();
    if (thread_index() < BLOCK) {
#pragma unroll
        for (int layer = 0; layer < LAYERS; layer++)
            sum = add(sum, room->sums[layer][thread_index()]);
    }
    return sum;
}

// Thread i of the first BLOCK gives what is left of its right-hand side, and gets its solution.
DEVICE value substitute(const Block block, value rest, const Divisor divisor, LOCAL Room *room) {
    const int i = thread_index(), below = smaller(block.region.below, BLOCK);
#ifdef __CUDACC__
    static_assert(BLOCK == 32, "one warp substitutes");
    if (i >= BLOCK) return rest;
#pragma unroll
    for (int j = 0; j < BLOCK - 1; j++) {
        const value mine = divide(rest, divisor);
        const value xj = make_value(__shfl_sync(~0u, real_part(mine), j),
                                    IS_COMPLEX ? __shfl_sync(~0u, imaginary_part(mine), j) : 0);
        const value element = room->triangle[j][i];
        if (i > j && i - j <= below) rest = multiply_add(element, xj, rest);
    }
#else
    for (int j = 0; j < BLOCK - 1; j++) {
        if (i == j) room->solved[0][j] = divide(rest, divisor);
        synchronize_group();
        if (i > j && i < BLOCK && i - j <= below)
            rest = multiply_add(room->triangle[j][i], room->solved[0][j], rest);
    }
#endif
    return divide(rest, divisor);
}
