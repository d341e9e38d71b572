#include <algorithm>
#define AT(i, ...) a[i ## 1]
#define LOOP _Pragma("acc loop seq")
namespace n { typedef float real; using index = long; constexpr int M = 4 << 2;
template <class T> struct S : B<T> {
  T *__restrict a; enum { N = 2, K };
  T f(int n, std::vector<T> &v) const {
    auto g = [&](int i) { return a[i]; };
    T s = 0; int n1 = 'a';
#pragma acc kernels copy(this->a[0:n]) async(1) if(n > 0)
    {
      switch (n) { case 1: AT(n) = (T)1; break; default: n++; }
      LOOP
      for (auto &x : v) s += static_cast<T>(x) * sizeof(T);
      if (n) do n--; while (n); else { auto &r = std::max<T>(n, M); goto out; }
    out:;
    }
#pragma acc wait(1)
    return s + R"x(")x"[0];
  }
};
}
