// Grid Lucas-Kanade, as in cpu/flow.py. One warp tracks one cell, and keeps the cell's pixels in its registers.

struct Cell {
    float dx, dy;
    int valid, laplacian, changed;
};

constexpr int CELL_PIXELS = CELL_W * CELL_H;
constexpr int LANE_PIXELS = (CELL_PIXELS + WARP - 1) / WARP;

// Every lane must get the same bits, or they would leave loops at different times. __fadd_rn is never fused.
__device__ float warp_sum(float value) {
#pragma unroll
    for (int distance = WARP / 2; distance; distance /= 2)
        value = __fadd_rn(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}

// Clamping stands in for the border of repeated pixels.
__device__ float grey_at(const Pixel* level, int cells, int x, int y) {
    return level[clamped(y, cells * CELL_H - 1) * cells * CELL_W + clamped(x, cells * CELL_W - 1)];
}

__device__ float middle(float a, float b, float c) { return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c)); }

__device__ float median_around(const Cell* grid, int cells, int row, int column, bool is_y) {
    float highest_low = -3e38f, lowest_high = 3e38f, middles[3];
#pragma unroll
    for (int across = 0; across < 3; across++) {
        float v[3];
#pragma unroll
        for (int down = 0; down < 3; down++) {
            int index = clamped(row + down - 1, cells - 1) * cells + clamped(column + across - 1, cells - 1);
            v[down] = is_y ? grid[index].dy : grid[index].dx;
        }
        highest_low = fmaxf(highest_low, fminf(v[0], fminf(v[1], v[2])));
        lowest_high = fminf(lowest_high, fmaxf(v[0], fmaxf(v[1], v[2])));
        middles[across] = middle(v[0], v[1], v[2]);
    }
    return middle(highest_low, middle(middles[0], middles[1], middles[2]), lowest_high);
}

// The coarser grid's medians, doubled bilinearly. Four lanes take a corner each.
__device__ float guess_from(const Cell* coarser, int cells, int row, int column, int lane, bool is_y) {
    float share = 0;
    if (lane < 4) {
        int far_row = lane / 2, far_column = lane % 2;
        row = clamped(row / 2 + far_row * (2 * (row % 2) - 1), cells - 1);
        column = clamped(column / 2 + far_column * (2 * (column % 2) - 1), cells - 1);
        share = (far_row ? 1 : 3) * (far_column ? 1 : 3) * median_around(coarser, cells, row, column, is_y) / 8;
    }
    return warp_sum(share);
}

// One level, of cells x cells. It also measures each cell of `after`, which saves a launch.
extern "C" __global__ void track(const Pixel* __restrict__ before, const Pixel* __restrict__ after,
                                 const Cell* __restrict__ coarser, Cell* __restrict__ grid, int cells) {
    int index = thread_index() / WARP, lane = thread_index() % WARP, row = index / cells, column = index % cells;
    if (row >= cells) return;
    int left = column * CELL_W, top = row * CELL_H;

    float pixels[LANE_PIXELS] = {}, slope_x[LANE_PIXELS] = {}, slope_y[LANE_PIXELS] = {};
    float sum_x = 0, sum_y = 0, xx = 0, xy = 0, yy = 0, laplacian = 0, changed = 0;
#pragma unroll
    for (int i = 0; i < LANE_PIXELS; i++) {
        int pixel = i * WARP + lane, x = left + pixel % CELL_W, y = top + pixel / CELL_W;
        if (pixel >= CELL_PIXELS) continue;
        pixels[i] = grey_at(before, cells, x, y);
        slope_x[i] = (grey_at(before, cells, x + 1, y) - grey_at(before, cells, x - 1, y)) / 2;
        slope_y[i] = (grey_at(before, cells, x, y + 1) - grey_at(before, cells, x, y - 1)) / 2;
        sum_x += slope_x[i];
        sum_y += slope_y[i];
        xx += slope_x[i] * slope_x[i];
        xy += slope_x[i] * slope_y[i];
        yy += slope_y[i] * slope_y[i];
        float now = grey_at(after, cells, x, y);
        laplacian += fabsf(grey_at(after, cells, x - 1, y) + grey_at(after, cells, x + 1, y) +
                           grey_at(after, cells, x, y - 1) + grey_at(after, cells, x, y + 1) - 4 * now);
        changed += now != pixels[i];
    }
    sum_x = warp_sum(sum_x);
    sum_y = warp_sum(sum_y);
    // Taking out the means keeps a change of exposure from reading as motion.
    float mean_x = sum_x / CELL_PIXELS, mean_y = sum_y / CELL_PIXELS;
    xx = warp_sum(xx) - sum_x * mean_x;
    xy = warp_sum(xy) - sum_x * mean_y;
    yy = warp_sum(yy) - sum_y * mean_y;
    float texture = xx + yy;
    xx += DAMPING;
    yy += DAMPING;
    float inverse = 1 / (xx * yy - xy * xy);

    bool is_coarsest = cells == GRID >> (LEVELS - 1), valid = false;
    float guess_x = is_coarsest ? 0 : guess_from(coarser, cells / 2, row, column, lane, false);
    float guess_y = is_coarsest ? 0 : guess_from(coarser, cells / 2, row, column, lane, true);
    float dx = guess_x, dy = guess_y, first_mismatch = 0, mismatch = 0;
    for (int step = 0; step < MAX_STEPS && texture >= MIN_TEXTURE; step++) {
        float at_x = BORDER + left + dx, at_y = BORDER + top + dy;
        if (!(0 <= at_x && at_x < (cells - 1) * CELL_W + 2 * BORDER - 1)) break;
        if (!(0 <= at_y && at_y < (cells - 1) * CELL_H + 2 * BORDER - 1)) break;
        float across = at_x - floorf(at_x), down = at_y - floorf(at_y);
        float total = 0, squares = 0, pull_x = 0, pull_y = 0;
#pragma unroll
        for (int i = 0; i < LANE_PIXELS; i++) {
            int pixel = i * WARP + lane;
            if (pixel >= CELL_PIXELS) continue;
            int x = (int)at_x - BORDER + pixel % CELL_W, y = (int)at_y - BORDER + pixel / CELL_W;
            float a = grey_at(after, cells, x, y), b = grey_at(after, cells, x + 1, y);
            float c = grey_at(after, cells, x, y + 1), d = grey_at(after, cells, x + 1, y + 1);
            float upper = a + across * (b - a), lower = c + across * (d - c);
            float difference = pixels[i] - (upper + down * (lower - upper));
            total += difference;
            squares += difference * difference;
            pull_x += difference * slope_x[i];
            pull_y += difference * slope_y[i];
        }
        total = warp_sum(total);
        mismatch = warp_sum(squares) - total * total / CELL_PIXELS;
        if (step == 0) first_mismatch = mismatch;
        pull_x = warp_sum(pull_x) + (DAMPING * (guess_x - dx) - total * mean_x);
        pull_y = warp_sum(pull_y) + (DAMPING * (guess_y - dy) - total * mean_y);
        float step_x = (yy * pull_x - xy * pull_y) * inverse, step_y = (xx * pull_y - xy * pull_x) * inverse;
        dx += step_x;
        dy += step_y;
        if (step_x * step_x + step_y * step_y < CONVERGED_PX * CONVERGED_PX) {
            valid = mismatch < texture * MAX_MISMATCH_PX * MAX_MISMATCH_PX + CELL_PIXELS * NOISE_GREY * NOISE_GREY;
            break;
        }
    }
    bool keeps = valid || mismatch < first_mismatch * PROGRESS;
    Cell cell = {keeps ? dx : guess_x, keeps ? dy : guess_y, valid, (int)warp_sum(laplacian), (int)warp_sum(changed)};
    if (lane == 0) grid[index] = cell;
}
