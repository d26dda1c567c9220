// As arrays.c. Array number k is swept k times.
#include <memory>
#include <vector>

constexpr size_t N = 1 << 19;
static volatile double sink;

struct Field {
    std::vector<double> values;
    explicit Field(size_t count)
    {
        values.resize(count, 1);
    }
};

__attribute__((noipa)) static void sweep(const double *a, int times)
{
    double sum = 0;
    for (int time = 0; time < times; time++)
        for (size_t i = 0; i < N; i++)
            sum += a[i];
    sink = sum;
}

int main()
{
    std::vector<double> left(N, 1), right(N, 2); // @pair
    double *plain = new double[N]();             // @plain
    Field pressure(N);                           // @pressure
    Field density(N);                            // @density
    int times = 0;
    for (const double *a : {left.data(), right.data(), plain, pressure.values.data(), density.values.data()})
        sweep(a, ++times);
    delete[] plain;
}
