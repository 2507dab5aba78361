// The slices of a sum leave their results in the accumulator's type. A kernel for the tensor cores
// whose own output NARROWS writes those itself, which spares it a second compilation.

constexpr bool NARROWS = sizeof(output) < sizeof(value);

// A warp's 16 rows of COLUMNS. `sum` gives a lane's sums, which lie as ampere.cuh says, block after
// block. `out` is the workspace, whose rows are padded to packs.
template <int COLUMNS, typename Sum>
DEVICE void write_partials(output *out, const Layout &layout, const Batch &batch,
                           const Extent &extent, const Task &task, int64 row, int64 column,
                           Sum sum) {
    struct ALIGNED(2 * sizeof(value)) Two { value first, second; };
    row += threadIdx.x % 32 / 4, column += threadIdx.x % 4 * 2;
    value *corner = (value *)out + locate(layout, batch, task.item) +
                    task.slice * extent.slice_stride + row * layout.strides[0] + column;
    const int rows = smaller(extent.rows - row, 16);
    const int columns = smaller(extent.columns - column, COLUMNS);
#pragma unroll
    for (int s = 0; s < COLUMNS / 2; s += 2) {
        const int i = s % 4 * 4, j = s / 4 * 8;
        if (i < rows && j < columns)
            *(Two *)(corner + i * layout.strides[0] + j) = {sum(s), sum(s + 1)};
    }
}
