// Loops that C++ hides in templates and in the standard library.
#include <cstdio>
#include <numeric>
#include <vector>

namespace mesh
{
template <typename Real> struct Field {
    std::vector<Real> values;

    __attribute__((noinline)) void damp(Real factor)
    {
        for (Real &value : values) /* damp */
            value *= factor;
    }
};
} // namespace mesh

int main(int argc, char **)
{
    mesh::Field<float> field{std::vector<float>(999 + argc, 1)};
    double total = 0;
    for (int repeat = 0; repeat < 500; repeat++) {
        field.damp(0.999F);
        total += std::accumulate(field.values.begin(), field.values.end(), 0.0F); /* accumulate */
    }
    std::printf("%g\n", total);
}
