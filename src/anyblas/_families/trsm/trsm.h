// out = inverse(A) (alpha b + pending), by substitution. Either term may be absent. Where alpha is
// zero, so is the result. The planner reverses an upper triangle, so A is lower.
//
// A group solves a block of HEIGHT rows by WIDTH columns, which it holds in registers. A thread has
// ROWS neighbouring rows of COLUMNS columns, and the threads that have the same rows are a layer.
// A's columns pass through local memory, PANEL at a time. Those left of the block meet the solution
// of earlier blocks. Within it, each layer substitutes in its turn, and those below it subtract.
//
// The including file first defines the types Exchange and Preview, and these functions on element
// (i, j) of the strip's solution: Preview preview(Exchange, i, j), which starts to read it; value
// obtain(Exchange, i, j, Preview, bool urgent), which finishes; and void offer(Exchange, i, j, x).

#define LANES (WIDTH / COLUMNS)
#define HEIGHT (GROUP_SIZE / LANES * ROWS)
#define MOVES (HEIGHT * PANEL / GROUP_SIZE)
#define CELLS ((PANEL * WIDTH + GROUP_SIZE - 1) / GROUP_SIZE)

typedef struct ALIGNED(ROWS * sizeof(value) < 16 ? ROWS * sizeof(value) : 16) {
    value at[ROWS];
} Segment;

typedef struct {
    // The negated elements below the diagonal. Padding spreads a transposing store over the banks.
    value ALIGNED(16) panel[PANEL][HEIGHT + 16 / sizeof(value)];
    value solved[PANEL][WIDTH + 1];
    Divisor divisors[HEIGHT];
} Room;

// A thread's elements of a panel, on their way from global to local memory.
typedef struct {
    int i, j, i_step, j_step;
    input elements[MOVES];
} Mover;

DEVICE Mover mover_for(bool along_rows) {
    const int thread = thread_index();
    Mover mover;
    mover.i = along_rows ? thread / PANEL : thread % HEIGHT;
    mover.j = along_rows ? thread % PANEL : thread / HEIGHT;
    mover.i_step = along_rows ? GROUP_SIZE / PANEL : 0;
    mover.j_step = along_rows ? 0 : GROUP_SIZE / HEIGHT;
    return mover;
}

DEVICE void fetch(Mover *mover, const Strip strip, int row, int column) {
    const int i = row + mover->i, j = column + mover->j;
    const int64 step = mover->i_step * strip.a_layout.strides[0] +
                       mover->j_step * strip.a_layout.strides[1];
    GLOBAL const input *next = strip.a + offset_in(strip.a_layout, i, j);
#pragma unroll
    for (int e = 0; e < MOVES; e++, next += step) {
        SETTLE_POINTER(next);
        mover->elements[e] = zero_input();
        if (e * mover->i_step < strip.order - i && e * (mover->j_step - mover->i_step) < i - j)
            mover->elements[e] = *next;
    }
}

DEVICE void deposit(const Mover *mover, const Strip strip, LOCAL Room *room) {
#pragma unroll
    for (int e = 0; e < MOVES; e++)
        room->panel[mover->j + e * mover->j_step][mover->i + e * mover->i_step] =
            negate(interpret(strip.a_layout, mover->elements[e]));
}

// The thread's c-th element of a panel's rows of the solution. Neighbours lie together in `out`.
typedef struct { int i, j; bool exists; } Cell;

DEVICE Cell cell_of(const Strip strip, int c) {
    const int number = c * GROUP_SIZE + thread_index();
    Cell cell;
    cell.i = strip.out_along_rows ? number / WIDTH : number % PANEL;
    cell.j = strip.out_along_rows ? number % WIDTH : number / PANEL;
    cell.exists = number < PANEL * WIDTH && cell.j < strip.columns;
    return cell;
}

DEVICE value right_hand_side(const Strip strip, int i, int j) {
    value sum = zero();
    if (i >= strip.order || j >= strip.columns) return sum;
    if (strip.has_b)
        sum = scale(strip.alpha,
                    interpret(strip.b_layout, strip.b[offset_in(strip.b_layout, i, j)]));
    if (strip.has_pending) sum = add(sum, strip.pending[offset_in(strip.pending_layout, i, j)]);
    return sum;
}

// Solves the layer's own rows, which meet the panel's columns from `first` on.
DEVICE void substitute(value rests[ROWS][COLUMNS], int lane, int top, int first, LOCAL Room *room) {
    value solved[ROWS][COLUMNS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        const Divisor divisor = room->divisors[top + k];
        const Segment column = *(LOCAL Segment *)&room->panel[first + k][top];
#pragma unroll
        for (int q = 0; q < COLUMNS; q++) {
            solved[k][q] = divide(rests[k][q], divisor);
#pragma unroll
            for (int p = k + 1; p < ROWS; p++)
                rests[p][q] = multiply_add(column.at[p], solved[k][q], rests[p][q]);
        }
    }
    // These stores come last, so that no load has to wait for them.
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++)
        room->solved[first + e / COLUMNS][lane + e % COLUMNS * LANES] =
            solved[e / COLUMNS][e % COLUMNS];
}

DEVICE void subtract(value rests[ROWS][COLUMNS], int lane, int top, int first, LOCAL Room *room) {
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        const Segment column = *(LOCAL Segment *)&room->panel[first + k][top];
#pragma unroll
        for (int q = 0; q < COLUMNS; q++) {
            const value x = room->solved[first + k][lane + q * LANES];
#pragma unroll
            for (int p = 0; p < ROWS; p++) rests[p][q] = multiply_add(column.at[p], x, rests[p][q]);
        }
    }
}

// Solves the block whose first row is `row`.
DEVICE void solve_block(const Strip strip, int row, const Exchange exchange, LOCAL Room *room) {
    const int lane = thread_index() % LANES, top = thread_index() / LANES * ROWS;
    const int end = smaller(row + HEIGHT, strip.order), diagonal_row = row + thread_index();
    Mover mover = mover_for(strip.a_along_rows);
    fetch(&mover, strip, row, 0);
    value diagonal = one(), rests[ROWS][COLUMNS];
    if (diagonal_row < end && !strip.unit_diagonal)
        diagonal = interpret(strip.a_layout,
                             strip.a[offset_in(strip.a_layout, diagonal_row, diagonal_row)]);
#pragma unroll
    for (int e = 0; e < ROWS * COLUMNS; e++)
        rests[e % ROWS][e / ROWS] =
            right_hand_side(strip, row + top + e % ROWS, lane + e / ROWS * LANES);
    if (thread_index() < HEIGHT) room->divisors[thread_index()] = divisor_of(diagonal);

    Preview previews[CELLS];
#pragma unroll
    for (int c = 0; c < CELLS; c++) {
        const Cell cell = cell_of(strip, c);
        if (cell.exists && row > 0) previews[c] = preview(exchange, cell.i, cell.j);
    }
    for (int column = 0; column < end; column += PANEL) {
        deposit(&mover, strip, room);
        if (column + PANEL < end) fetch(&mover, strip, row, column + PANEL);
#pragma unroll
        for (int c = 0; c < CELLS; c++) {
            const Cell cell = cell_of(strip, c);
            const int i = column + cell.i;
            if (cell.exists && i < row)
                room->solved[cell.i][cell.j] =
                    obtain(exchange, i, cell.j, previews[c], row - i <= HEIGHT);
            if (cell.exists && i + PANEL < row) previews[c] = preview(exchange, i + PANEL, cell.j);
        }
        synchronize_group_globally();  // `out` may be b, which other threads have read.
#pragma unroll 1
        for (int first = 0; first < PANEL; first += ROWS) {
            const int turn = column + first - row;
            if (top == turn) substitute(rests, lane, top, first, room);
            synchronize_group();
            if (top > turn) subtract(rests, lane, top, first, room);
        }
#pragma unroll
        for (int c = 0; c < CELLS; c++) {
            const Cell cell = cell_of(strip, c);
            const int i = column + cell.i;
            if (!cell.exists || i < row || i >= end) continue;
            const value x = is_zero(strip.alpha) ? zero() : room->solved[cell.i][cell.j];
            offer(exchange, i, cell.j, x);
            strip.out[offset_in(strip.out_layout, i, cell.j)] = to_output(x);
        }
        synchronize_group();
    }
}
