// gemm_grouped, whose groups are called bins here, since a group is one of threads.
//
// With BINS OF_ROWS, bin g is some rows of a and of the result, and has its own b. The rows after
// the last are a further bin, of no depth. Each bin starts a new row of tiles, and there are tasks
// for as many as any bins could need. With BINS OF_DEPTH, the last axis of the batch counts the
// bins, and each is a part of the sum.
//
// An end counts as no less than those before it, and no more than the `length` that is cut.

#define OF_ROWS 1
#define OF_DEPTH 2

typedef struct { int64 number, length, b_stride; } Bins;

#if HAS_LONG_ENDS
typedef int64 end_type;
#else
typedef int end_type;
#endif

#define BIN_PARAMETERS , Bins bins, GLOBAL const end_type *ends, Layout ends_layout
#define BIN_ARGUMENTS bins, ends, ends_layout, batch

// `padded_start` counts the rows of the tiles before it.
typedef struct { int64 index, start, size, padded_start; } Bin;

DEVICE Bin first_bin() {
    const Bin bin = {0, 0, 0, 0};
    return bin;
}

// Finds a task's bin, and makes its rows and its depth count from the start of that. The search
// goes on from `bin`, which an earlier task of the same item may have found.
DEVICE Bin enter_bin(Task *task, Bin bin, const Bins bins, GLOBAL const end_type *ends,
                     const Layout layout, const Batch batch) {
    const int height = TILE_M * CLUSTER;
    const int64 last = BINS == OF_ROWS ? bins.number : task->item % bins.number;
    ends += locate(layout, batch, task->item);
    if (task->row < bin.padded_start) bin = first_bin();
    for (;; bin.index++, bin.start += bin.size) {
        const bool has_end = bin.index < bins.number;
        const int64 end = has_end ? ends[bin.index * layout.strides[0]] : bins.length;
        bin.size = larger(smaller(end, bins.length) - bin.start, 0);
        const bool has_row = BINS == OF_ROWS && task->row < bin.padded_start + bin.size;
        if (bin.index == last || has_row) break;
        if (BINS == OF_ROWS) bin.padded_start += (uint64)(bin.size + height - 1) / height * height;
    }
    task->row -= bin.padded_start;
    if (BINS == OF_DEPTH) task->depth = smaller(task->depth, bin.size);
    if (bin.index == bins.number) task->depth = 0;
    return bin;
}

// For a kernel that reads its factors by pointers: moves those, and `out`, to the bin. The
// further bin has no b, so its pointer lies past the last. A task of no depth never reads it.
#define MOVE_TO(bin)                                                                      \
    a += (bin).start * a_layout.strides[BINS == OF_DEPTH];                                \
    b += BINS == OF_ROWS ? (bin).index * bins.b_stride : (bin).start * b_layout.strides[1]; \
    out += BINS == OF_ROWS ? (bin).start * out_layout.strides[0] : 0
