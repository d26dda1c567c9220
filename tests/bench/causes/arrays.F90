! Loops as Fortran programmers write them. Each pair leaves a checksum in `answer`.
module kernels
  use qprof
  implicit none
  real(8) :: answer
  integer, volatile :: zero = 0 ! keeps sizes from the compiler
contains
  subroutine laplace(n, new, old)
    integer :: n, i, j
    real(8) :: new(n, n), old(n, n)
#if CURED
    do j = 2, n - 1
      do i = 2, n - 1
#else
    do i = 2, n - 1
      do j = 2, n - 1
#endif
        new(i, j) = 0.25d0 * (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
      end do
    end do
  end subroutine

  ! row_major | stride | interchange | gfortran -O2 -g
  subroutine row_major
    real(8), allocatable :: new(:, :), old(:, :)
    integer :: n, round
    n = ior(int(sqrt(L3_BYTES / 4d0)), 1)
    allocate(new(n, n), old(n, n), source=1d0)
    old(5, :) = 3
    call qprof_begin("kernel")
    do round = 1, 2
      call laplace(n, new, old)
    end do
    call qprof_end("kernel")
    answer = sum(new(:, 7))
  end subroutine

  subroutine equation_of_state(n, p, rho, e)
    integer :: n, i
    real(8) :: p(n), rho(n), e(n)
    do i = 1, n
      p(i) = 0.4d0 * rho(i) * e(i) + (rho(i) - 1) * (0.3d0 + (rho(i) - 1) * (0.2d0 + 0.1d0 * e(i)))
    end do
  end subroutine

  subroutine pressures(rounds)
    real(8), allocatable :: p(:), rho(:), e(:)
    integer :: rounds, round
    allocate(p(800 + zero), rho(800), e(800), source=1.5d0)
    call qprof_begin("kernel")
    do round = 1, rounds
      call equation_of_state(size(p), p, rho, e)
    end do
    call qprof_end("kernel")
    answer = sum(p)
  end subroutine

  ! pressure | scalar | vectorise | gfortran -O2 -g | -O3 -march=native
  subroutine pressure
    call pressures(150000)
  end subroutine

  ! pressure_sse | narrow vectors | use the CPU's vectors | gfortran -O3 | -march=native
  subroutine pressure_sse
    call pressures(260000)
  end subroutine

  subroutine primitives(n, u, v, w, rho)
    integer :: n, i
    real(8) :: u(n), v(n), w(n), rho(n), inverse
    do i = 1, n
#if CURED
      inverse = 1 / rho(i)
      u(i) = u(i) * inverse + 1
      v(i) = v(i) * inverse + 1
      w(i) = w(i) * inverse + 1
#else
      u(i) = u(i) / rho(i) + 1
      v(i) = v(i) / rho(i) + 1
      w(i) = w(i) / rho(i) + 1
#endif
    end do
  end subroutine

  ! velocities | division | divide once | gfortran -O3 -g
  subroutine velocities
    real(8), allocatable :: u(:), v(:), w(:), rho(:)
    integer :: round
    allocate(u(600 + zero), v(600), w(600), rho(600), source=1.7d0)
    call qprof_begin("kernel")
    do round = 1, 90000
      call primitives(size(u), u, v, w, rho)
    end do
    call qprof_end("kernel")
    answer = sum(u + v + w)
  end subroutine

  subroutine mix_species(n, pitch, mixed, y)
    integer :: n, pitch, i, k
    real(8) :: mixed(n), y(pitch, 32)
    do i = 1, n
      mixed(i) = 0
      do k = 1, 32
        y(i, k) = 0.5d0 * y(i, k) + k
      end do
    end do
  end subroutine

  ! species | cache conflicts | pad the leading dimension | gfortran -O2 -g -fno-tree-vectorize
  subroutine species
    real(8), allocatable :: mixed(:), y(:, :)
    integer :: round
    allocate(mixed(1024), y(1024 + 8 * CURED, 32), source=1d0)
    call qprof_begin("kernel")
    do round = 1, 400
      call mix_species(size(mixed), size(y, 1), mixed, y)
    end do
    call qprof_end("kernel")
    answer = sum(y(9, :))
  end subroutine

  subroutine apply_to_all(n, m, y, a, x)
    integer :: n, m, i, j, k
    real(8) :: y(n, 12), a(n, m), x(m, 12)
#if CURED
    do j = 1, m
      do k = 1, 12
#else
    do k = 1, 12
      do j = 1, m
#endif
        do i = 1, n
          y(i, k) = y(i, k) + a(i, j) * x(j, k)
        end do
      end do
    end do
  end subroutine

  ! right_hand_sides | cache capacity | reuse each column | gfortran -O3 -g -march=native
  subroutine right_hand_sides
    real(8), allocatable :: y(:, :), a(:, :), x(:, :)
    integer :: n, m, round
    n = 400 + zero
    m = L3_BYTES / 800
    allocate(y(n, 12), a(n, m), x(m, 12), source=0.5d0)
    call qprof_begin("kernel")
    do round = 1, 2
      call apply_to_all(n, m, y, a, x)
    end do
    call qprof_end("kernel")
    answer = sum(y)
  end subroutine

  subroutine sweep(n, m, u)
    integer :: n, m, i, j
    real(8) :: u(n, m)
#if CURED
    !$omp parallel do
#endif
    do j = 1, m
#if !CURED
      !$omp parallel do
#endif
      do i = 1, n
        u(i, j) = 0.9d0 * u(i, j) + 0.2d0
      end do
    end do
  end subroutine

  ! inner_parallel | fork-join | make the outer loop parallel | gfortran -O2 -g -fopenmp
  subroutine inner_parallel
    real(8), allocatable :: u(:, :)
    integer :: round
    allocate(u(500 + zero, 1000), source=1d0)
    call qprof_begin("kernel")
    do round = 1, 50
      call sweep(size(u, 1), size(u, 2), u)
    end do
    call qprof_end("kernel")
    answer = sum(u)
  end subroutine

  subroutine modulate(n, m, u, angle)
    integer :: n, m, i, j
    real(8) :: u(n, m), angle(n), table(n)
    if (CURED == 1) table = sin(angle)
    do j = 1, m
      do i = 1, n
#if CURED
        u(i, j) = 0.5d0 * u(i, j) + table(i)
#else
        u(i, j) = 0.5d0 * u(i, j) + sin(angle(i))
#endif
      end do
    end do
  end subroutine

  ! sines | calls | tabulate the function | gfortran -O2
  subroutine sines
    real(8), allocatable :: u(:, :), angle(:)
    integer :: round
    allocate(u(200 + zero, 100), angle(200), source=0.7d0)
    call qprof_begin("kernel")
    do round = 1, 700
      call modulate(size(u, 1), size(u, 2), u, angle)
    end do
    call qprof_end("kernel")
    answer = sum(u)
  end subroutine

  subroutine logistic(n, x)
    integer :: n, i, k
    real(4) :: x(n)
    do k = 1, 4
      do i = 1, n
        x(i) = ((((((0.01 * x(i) + 0.02) * x(i) + 0.03) * x(i) + 0.04) * x(i) + 0.05) * x(i) + 0.06) * x(i) + 0.07) * x(i) + 0.3
      end do
    end do
  end subroutine

  ! fixed_point | arithmetic | none | gfortran -O3 -march=native -mprefer-vector-width=512 -fno-loop-unroll-and-jam
  subroutine fixed_point
    real(4), allocatable :: x(:)
    integer :: round
    allocate(x(4096 + zero), source=0.5)
    call qprof_begin("kernel")
    do round = 1, 80000
      call logistic(size(x), x)
    end do
    call qprof_end("kernel")
    answer = sum(x)
  end subroutine

  subroutine diffuse(n, new, old)
    integer :: n, i, j
    real(8) :: new(n, n), old(n, n)
    do j = 2, n - 1
      do i = 2, n - 1
        new(i, j) = old(i, j) + 0.1d0 * (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1) - 4 * old(i, j))
      end do
    end do
  end subroutine

  ! heat | scalar | vectorise | gfortran -O2 | -O3 -march=native
  subroutine heat
    real(8), allocatable :: new(:, :), old(:, :)
    integer :: round
    allocate(new(130 + zero, 130), old(130, 130), source=1d0)
    old(40, :) = 2
    call qprof_begin("kernel")
    do round = 1, 8000
      call diffuse(size(new, 1), new, old)
    end do
    call qprof_end("kernel")
    answer = sum(new)
  end subroutine
end module

program main
  use kernels
  call PAIR
  print *, answer
end program
