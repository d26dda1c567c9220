// Each loop's row must be named as its comment says, with that comment's line.
#include <algorithm>
#include <numeric>
#include <vector>

namespace library
{
template <class Body> __attribute__((noinline)) void for_all(int count, Body body)
{
#pragma omp parallel for
    for (int i = 0; i < count; i++)
        body(i);
}
} // namespace library

namespace app
{
__attribute__((noinline)) void advance(double *a, const double *b, int count)
{
    for (int stage = 0; stage < count / 2000; stage++) {
        library::for_all(count, [=](int i) { a[i] += 0.5 * b[i]; }); // app::advance
        library::for_all(count, [=](int i) {                         // app::advance
            a[i] /= b[i];
        });
    }
}

__attribute__((noinline)) void square(std::vector<double> &a)
{
    std::transform(a.begin(), a.end(), a.begin(), [](double x) { return x * x * 1e-3; }); // app::square
}

__attribute__((noinline)) void smooth(double *a, const double *b, int rows, int columns)
{
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
#pragma omp simd
        for (int column = 0; column < columns; column++) { // app::smooth
            double value = b[row * columns + column];

            a[row * columns + column] = value * value + 1;
            // so that the loop is longer than its code
            //
        } // the end of smooth
    }
}

__attribute__((noinline)) double settle(const double *b, int count)
{
    auto damped = [b](int i) { return 0.5 * b[i]; };
    double sum = 0;
    do { // app::settle
        sum += damped(--count);
    } while (count > 0);
    return sum;
}
} // namespace app

int main(int count, char **)
{
    std::vector<double> a(count * 4000, 1), b(a.size(), 2);
    for (int step = 0; step < 300; step++) {
        app::advance(a.data(), b.data(), (int)a.size());
        app::square(a);
        app::smooth(a.data(), b.data(), count * 4, count * 1000);
        a[0] = app::settle(b.data(), (int)a.size());
    }
    return a[0] < 0;
}
