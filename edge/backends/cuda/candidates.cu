// Picks the scores that reach the threshold, so that only they and their boxes are written to the host's memory.

struct Candidate {
    int pair;
    float score;
};

extern "C" __global__ void pick(const float* __restrict__ boxes, const float* __restrict__ scores, int rows,
                                int classes, double threshold, int* count, Candidate* picked, float* picked_boxes) {
    int pair = thread_index(), row = pair / classes;
    if (row >= rows || !(scores[pair] >= (float)threshold)) return;
    picked[atomicAdd(count, 1)] = {pair, scores[pair]};
    // Threads that share a row write the same values.
    for (int i = 4 * row; i < 4 * row + 4; i++) picked_boxes[i] = boxes[i];
}
