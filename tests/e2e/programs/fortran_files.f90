! Reads its input and writes results in each of Fortran's usual ways, leaving units open at the end.
program files
  use qprof
  implicit none
  integer :: n, i
  double precision :: x

  open(10, file='input')
  read(10, *) n
  close(10)

  open(11, file='temporary')
  write(11, *) 3d0
  rewind(11)
  read(11, *) x
  close(11)

  call qprof_begin('work')
  do i = 1, n
    x = x * 0.5d0 + 1
  end do
  call qprof_end('work')

  open(12, file='log', position='append')
  write(12, '(f3.1)') x
  open(13, file='replaced', status='replace')
  write(13, *) x
  open(14, file='new', status='new', form='unformatted')
  write(14) x
  open(15, status='scratch')
  write(15, *) x
  write(*, '(a)') 'finished'
end program
