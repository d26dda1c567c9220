! Each loop's row must be named as its comment says, with that comment's line.
module fields
contains
  subroutine relax(a, b, n)
    integer :: n, i, j
    real(8) :: a(n, 4), b(n, 4)
    !$omp parallel do
    do j = 1, 4
      do i = 1, n ! fields::relax

        a(i, j) = a(i, j) * 0.5d0 + b(i, j)
        ! so that the loop is longer than its code
        !
      end do ! the end of relax
    end do
  end subroutine
end module

program flow
  use fields
  real(8), allocatable :: a(:, :), b(:, :)
  integer :: n, step, i
  n = 1000 + command_argument_count()
  allocate(a(n, 4), b(n, 4), source=1d0)
  do step = 1, 300
    call relax(a, b, n)
    b(:, 1) = a(:, 2) / 3 ! flow
    do concurrent (i = 1:n) ! flow
      b(i, 2) = sqrt(a(i, 1))
    end do
    call couple
  end do
  if (a(1, 1) < 0) stop 1
contains
  subroutine couple
    !$omp parallel do
    do i = 1, n ! couple
      b(i, 3) = a(i, 3) * a(i, 4) * 1d-3
    end do
  end subroutine
end program
