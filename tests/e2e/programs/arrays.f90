! As arrays.c.
module grid
  real(8) :: fixed(524288)
end module

program arrays
  use grid
  real(8), allocatable :: a(:), b(:), c(:)
  integer :: i, time, n
  n = size(fixed) + command_argument_count()
  allocate(a(n), & ! @pair
           b(n)) ! @pair_end
  allocate(c(n)) ! @c
  call random_number(b)
  c = b
  fixed = b
  do time = 1, 8
    do i = 1, n
      a(i) = b(i) + c(i) * fixed(i)
    end do
    call random_number(b(1:1))
    print *, a(time)
  end do
end program
