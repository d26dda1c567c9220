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
end module

program main
  use kernels
  call PAIR
  print *, answer
end program
