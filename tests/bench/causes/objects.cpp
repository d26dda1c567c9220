/* Loops as C++ programmers write them. */
#include <algorithm>
#include <atomic>
#include <numeric>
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
    MEASURE(4, sum += shifted_norm(field, kept));
    return sum;
}
