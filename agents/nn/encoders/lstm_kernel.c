/* The time loop of a one-layer LSTM and its gradient, for x86-64. lstm_kernel.py prepares and owns all the arrays. */

#pragma GCC optimize("no-loop-unroll-and-jam") /* which would move a tile's sums out of the registers */

#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum { ENDED, READS, FOLLOWS }; /* what a text does at a place; FOLLOWS takes the state of the text above it */
enum { TILE_ROWS = 6, WIDEST_TILE = 32, WAITING = 64 };

typedef struct {
    int64_t texts, length, word_dim, units;
    int64_t inputs, gates; /* units + word_dim + 1, and 4 * units, each rounded up to WIDEST_TILE */
    int64_t rows_taped;    /* 0 when no gradient is wanted: then each place overwrites the one before */
    const uint8_t *moves;  /* (texts, length) */
    const float *shares;   /* (texts, length): each state's weight in its text's mean */
    const float *weights;  /* (inputs, gates) going forward, and transposed going back */
    float *words, *means;  /* (texts, length, word_dim) and (texts, units); going back, their gradients */
    float *hidden, *cell;  /* (texts, units), zeroed; going back, their gradients */
    float *tape;           /* for each READS: inputs, open gates, the cell before and the tanh of the cell after */
    float *scratch;        /* (texts + WAITING, inputs + gates), zeroed, going back */
    float *weight_gradients;
} Pass;

typedef struct {
    float *at;
    int64_t row, column; /* strides */
} Matrix;

INLINE void multiply_tile(Matrix a, Matrix b, Matrix out, int64_t depth, int rows, int columns, int adds) {
    float sums[TILE_ROWS][WIDEST_TILE];
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++) sums[r][c] = adds ? out.at[r * out.row + c] : 0;
    for (int64_t k = 0; k < depth; k++)
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++)
#pragma omp simd
            for (int c = 0; c < columns; c++) sums[r][c] += a.at[r * a.row + k * a.column] * b.at[k * b.row + c];
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++) out.at[r * out.row + c] = sums[r][c];
}

/* out = a @ b, or out += a @ b. A tile's size must be a constant, so that its sums stay in registers. */
INLINE void multiply(Matrix a, Matrix b, Matrix out, int64_t rows, int64_t depth, int64_t columns, int tile, int adds) {
    for (int64_t c = 0; c < columns; c += tile)
        for (int64_t r = 0; r < rows; r += TILE_ROWS) {
            Matrix left = {a.at + r * a.row, a.row, a.column}, right = {b.at + c, b.row, 1};
            Matrix part = {out.at + r * out.row + c, out.row, 1};
            switch (rows - r) {
            case 1: multiply_tile(left, right, part, depth, 1, tile, adds); break;
            case 2: multiply_tile(left, right, part, depth, 2, tile, adds); break;
            case 3: multiply_tile(left, right, part, depth, 3, tile, adds); break;
            case 4: multiply_tile(left, right, part, depth, 4, tile, adds); break;
            case 5: multiply_tile(left, right, part, depth, 5, tile, adds); break;
            default: multiply_tile(left, right, part, depth, TILE_ROWS, tile, adds);
            }
        }
}

/* libm's expf is not vectorised. This splits exp(-x) into a power of two and a short Taylor series. NaN stays NaN. */
INLINE float sigmoid(float x) {
    const float rounder = 12582912.0f; /* adding 1.5 * 2^23 leaves the nearest integer in the low bits */
    float y = x < -40 ? 40 : x > 40 ? -40 : -x;
    union { float value; uint32_t bits; } power = {y * 1.44269504f + rounder};
    float r = y - (power.value - rounder) * 0.693147181f;
    power.bits = (power.bits + 127) << 23;
    float series = 1 + r * (1 + r * (1 / 2.0f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f))))));
    return 1 / (1 + power.value * series);
}

INLINE float squash(float x) { return 2 * sigmoid(2 * x) - 1; }

INLINE void add(float *restrict to, const float *restrict from, float factor, int64_t count) {
    for (int64_t i = 0; i < count; i++) to[i] += factor * from[i];
}

INLINE void copy(float *to, const float *from, int64_t count) { memcpy(to, from, count * sizeof(float)); }

/* The gates are in torch's order: input, forget, candidate, output. */
INLINE void open_gates(float *gates, float *cells, float *hidden, float *cell, int64_t n) {
#pragma omp simd
    for (int64_t u = 0; u < n; u++) {
        float input = sigmoid(gates[u]), forget = sigmoid(gates[n + u]);
        float candidate = squash(gates[2 * n + u]), output = sigmoid(gates[3 * n + u]);
        gates[u] = input, gates[n + u] = forget, gates[2 * n + u] = candidate, gates[3 * n + u] = output;
        cells[u] = cell[u];
        cell[u] = forget * cell[u] + input * candidate;
        cells[n + u] = squash(cell[u]);
        hidden[u] = output * cells[n + u];
    }
}

INLINE void gate_gradients(float *out, const float *gates, const float *cells, const float *hidden, float *cell, int64_t n) {
#pragma omp simd
    for (int64_t u = 0; u < n; u++) {
        float input = gates[u], forget = gates[n + u], candidate = gates[2 * n + u], output = gates[3 * n + u];
        float squashed = cells[n + u], of_cell = cell[u] + hidden[u] * output * (1 - squashed * squashed);
        out[u] = of_cell * candidate * input * (1 - input);
        out[n + u] = of_cell * cells[u] * forget * (1 - forget);
        out[2 * n + u] = of_cell * input * (1 - candidate * candidate);
        out[3 * n + u] = hidden[u] * squashed * output * (1 - output);
        cell[u] = of_cell * forget;
    }
}

INLINE void go_forward(Pass p, int tile) {
    int64_t n = p.units, used = n + p.word_dim + 1, stride = p.inputs + p.gates + 2 * n;
    for (int64_t place = 0; place < p.length; place++) {
        float *row = p.tape;
        for (int64_t text = 0, at = place; text < p.texts; text++, at += p.length)
            if (p.moves[at] == READS) {
                copy(row, p.hidden + text * n, n);
                copy(row + n, p.words + at * p.word_dim, p.word_dim);
                row[used - 1] = 1; /* for the bias */
                row += stride;
            }
        Matrix inputs = {p.tape, stride, 1}, gates = {p.tape + p.inputs, stride, 1};
        multiply(inputs, (Matrix){(float *)p.weights, p.gates, 1}, gates, (row - p.tape) / stride, used, p.gates, tile, 0);
        row = p.tape;
        for (int64_t text = 0, at = place; text < p.texts; text++, at += p.length) {
            float *hidden = p.hidden + text * n, *cell = p.cell + text * n;
            if (p.moves[at] == ENDED) continue;
            if (p.moves[at] == READS) {
                open_gates(row + p.inputs, row + p.inputs + p.gates, hidden, cell, n);
                row += stride;
            } else {
                copy(hidden, hidden - n, n);
                copy(cell, cell - n, n);
            }
            add(p.means + text * n, hidden, p.shares[at], n);
        }
        if (p.rows_taped) p.tape = row;
    }
}

INLINE void go_back(Pass p, int tile) {
    int64_t n = p.units, used = n + p.word_dim + 1, stride = p.inputs + p.gates + 2 * n, width = p.inputs + p.gates;
    float *row = p.tape + p.rows_taped * stride, *scratch_end = p.scratch + (p.texts + WAITING) * width;
    float *gradients = scratch_end;
    for (int64_t place = p.length - 1; place >= 0; place--) {
        float *before = gradients;
        for (int64_t text = p.texts - 1; text >= 0; text--) {
            int64_t at = text * p.length + place;
            float *hidden = p.hidden + text * n, *cell = p.cell + text * n;
            if (p.moves[at] == ENDED) continue;
            add(hidden, p.means + text * n, p.shares[at], n);
            if (p.moves[at] == READS) {
                row -= stride, gradients -= width;
                gate_gradients(gradients + p.inputs, row + p.inputs, row + width, hidden, cell, n);
            } else {
                add(hidden - n, hidden, 1, n);
                add(cell - n, cell, 1, n);
                memset(hidden, 0, n * sizeof(float));
                memset(cell, 0, n * sizeof(float));
            }
        }
        int64_t rows = (before - gradients) / width, waiting = (scratch_end - gradients) / width;
        Matrix of_inputs = {gradients, width, 1}, of_gates = {gradients + p.inputs, width, 1};
        multiply(of_gates, (Matrix){(float *)p.weights, p.inputs, 1}, of_inputs, rows, 4 * n, p.inputs, tile, 0);
        float *of_input = gradients;
        for (int64_t text = 0, at = place; text < p.texts; text++, at += p.length)
            if (p.moves[at] == READS) {
                copy(p.hidden + text * n, of_input, n);
                copy(p.words + at * p.word_dim, of_input + n, p.word_dim);
                of_input += width;
            }
        if (waiting >= WAITING || place == 0) { /* a pass over all the weights is too dear for a few rows */
            Matrix inputs = {row, 1, stride}, of_weights = {p.weight_gradients, p.gates, 1};
            multiply(inputs, of_gates, of_weights, used, waiting, p.gates, tile, 1);
            gradients = scratch_end;
        }
    }
}

/* Each is built for its own instructions, so one build serves every machine of a cluster. */
#define AVX2 __attribute__((target("avx2,fma")))
#define AVX512 __attribute__((target("avx512f,avx512vl,fma")))

AVX2 void forward_avx2(const Pass *pass) { go_forward(*pass, 16); }
AVX2 void backward_avx2(const Pass *pass) { go_back(*pass, 16); }
AVX512 void forward_avx512(const Pass *pass) { go_forward(*pass, 32); }
AVX512 void backward_avx512(const Pass *pass) { go_back(*pass, 32); }
