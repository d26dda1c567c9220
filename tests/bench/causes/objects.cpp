/* Loops as C++ programmers write them. */
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "pair.h"

APART double element_sums(const std::vector<double> &nodal, int corners)
{
    double total = 0;
    std::vector<double> kept(corners);
    for (size_t first = 0; first + corners <= nodal.size(); first += corners) {
#if CURED
        std::vector<double> &local = kept;
#else
        std::vector<double> local(corners);
#endif
        for (int k = 0; k < corners; k++)
            local[k] = nodal[first + k] * 0.25;
        total += local[0] * local[corners - 1];
    }
    return total;
}

// local_vector | calls | hoist the allocation | g++ -O2 -g
APART double local_vector()
{
    std::vector<double> nodal(4000, 1.5);
    double sum = 0;
    MEASURE(7000, sum += element_sums(nodal, input(4)));
    return sum;
}

APART float total(const std::vector<float> &values)
{
    return std::accumulate(values.begin(), values.end(), 0.0F);
}

// accumulate | dependency | let the compiler reorder the sum | g++ -O3 -march=native | -ffast-math
APART double accumulate()
{
    std::vector<float> values(input(4096), 0.5F);
    double sum = 0;
    MEASURE(35000, sum += total(values));
    return sum;
}

template <typename Count> APART void histogram(const std::vector<int> &keys, std::vector<Count> &bins)
{
    for (int key : keys)
        bins[key & 255]++;
}

// lone_atomics | atomics | plain updates | clang++ -O2 -g
APART double lone_atomics()
{
    int *order = shuffled(4096);
    std::vector<int> keys(order, order + 4096);
    std::vector<std::conditional<CURED, long, std::atomic<long>>::type> bins(256);
    MEASURE(5000, histogram(keys, bins));
    return bins[3];
}

APART void merge(const std::vector<int> &a, const std::vector<int> &b, std::vector<int> &out)
{
    size_t i = 0, j = 0, k = 0;
    while (i < a.size() && j < b.size()) {
#if CURED
        bool first = a[i] < b[j];
        out[k++] = std::min(a[i], b[j]);
        i += first;
        j += !first;
#else
        if (a[i] < b[j])
            out[k++] = a[i++];
        else
            out[k++] = b[j++];
#endif
    }
}

// merge_runs | branches | make it branch-free | g++ -O2
APART double merge_runs()
{
    std::vector<int> a, b, out(500000);
    for (int i = 0; i < 500000; i++)
        (next_random() >> 31 ? a : b).push_back(i);
    MEASURE(60, merge(a, b, out));
    return out[12345];
}

APART double shifted_norm(const std::vector<double> &field, std::vector<double> &kept)
{
    std::vector<double> fresh;
    std::vector<double> &copy = CURED ? kept : fresh;
    copy = field;
    for (double &value : copy)
        value -= 1;
    return copy[copy.size() / 2];
}

// vector_copy | page faults | keep the buffer | clang++ -O2
APART double vector_copy()
{
    std::vector<double> field(input(5000000), 3), kept(field);
    double sum = 0;
    MEASURE(16, sum += shifted_norm(field, kept));
    return sum;
}

APART void rotate(std::vector<float> &x, std::vector<float> &y, float c, float s)
{
    for (size_t i = 0; i < x.size(); i++) {
        float a = x[i], b = y[i], r = 1.5F - 0.5F * (a * a + b * b);
        x[i] = (c * a - s * b) * r;
        y[i] = (s * a + c * b) * r;
    }
}

// phasors | narrow vectors | use the CPU's vectors | g++ -O3 -g | -march=native
APART double phasors()
{
    std::vector<float> x(input(2048), 1), y(x.size(), 0);
    MEASURE(150000, rotate(x, y, 0.6F, 0.8F));
    return std::round(100 * std::hypot(x[5], y[5]));
}

APART long find_all(const std::vector<int> &grid, const std::vector<int> &keys)
{
    long sum = 0;
    for (int key : keys) {
#if CURED
        size_t first = 0;
        for (size_t half = grid.size() / 2; half; half /= 2)
            first += half * (grid[first + half - 1] < key);
        sum += first;
#else
        sum += std::lower_bound(grid.begin(), grid.end(), key) - grid.begin();
#endif
    }
    return sum;
}

// binary_search | branches | make it branch-free | g++ -O2 -g
APART double binary_search()
{
    std::vector<int> grid(input(1024)), keys(100000);
    long sum = 0;
    for (size_t i = 0; i < grid.size(); i++)
        grid[i] = 3 * i;
    for (int &key : keys)
        key = next_random() % 3000;
    MEASURE(20, sum += find_all(grid, keys));
    return sum;
}

APART double weigh(const std::vector<std::shared_ptr<double>> &items)
{
    double most = 0;
    for (std::conditional<CURED, const std::shared_ptr<double> &, std::shared_ptr<double>>::type item : items)
        most += *item;
    return most;
}

// shared_pointers | atomics | take a reference | g++ -O2 -g
APART double shared_pointers()
{
    std::vector<std::shared_ptr<double>> items;
    double sum = 0;
    std::thread([&] {
        items.resize(500);
    }).join(); // reference counts are atomic once there has been a thread
    for (auto &item : items)
        item = std::make_shared<double>(2);
    MEASURE(20000, sum += weigh(items));
    return sum;
}

APART long follow(const std::vector<int> &parent, long steps)
{
    enum {
        WALKERS = 8,
        TOGETHER = CURED ? WALKERS : 1
    };
    long sum = 0;
    for (int first = 0; first < WALKERS; first += TOGETHER) {
        int at[TOGETHER];
        for (int k = 0; k < TOGETHER; k++)
            at[k] = first + k;
        for (long step = 0; step < steps; step++)
            for (int &each : at)
                each = parent[each];
        for (int each : at)
            sum += each;
    }
    return sum;
}

// walkers | memory latency | interleave the walks | clang++ -O2 -g
APART double walkers()
{
    std::vector<int> parent(1L << lround(log2(L3_BYTES)));
    long sum = 0;
    for (size_t i = 0; i < parent.size(); i++)
        parent[i] = (i * 1664525 + 1013904223) & (parent.size() - 1);
    MEASURE(1, sum = follow(parent, input(70000)));
    return sum;
}

APART double collect(long n, std::vector<double> &kept)
{
    std::vector<double> fresh;
    std::vector<double> &samples = CURED ? kept : fresh;
    samples.clear();
    for (long i = 0; i < n; i++)
        samples.push_back(0.5 * i);
    return samples[n / 2];
}

// growing_vector | page faults | keep the buffer | g++ -O2 -g
APART double growing_vector()
{
    std::vector<double> kept(3000000);
    double sum = 0;
    MEASURE(12, sum += collect(input(3000000), kept));
    return sum;
}

APART double fetch(long block)
{
    std::this_thread::sleep_for(std::chrono::microseconds(CURED ? 0 : 2000));
    return block;
}

APART void absorb(std::vector<double> &state, double value)
{
    for (double &each : state)
        each = each * 0.5 + value;
}

// slow_source | waiting | do not wait | g++ -O2
APART double slow_source()
{
    std::vector<double> state(input(100000));
    MEASURE(30, double value = std::async(fetch, round).get();
            for (int k = 0; k < 20; k++) absorb(state, value));
    return state[5];
}
