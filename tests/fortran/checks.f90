! An external procedure, so that fixed-form code and C can call it too.
subroutine check(holds, what)
  implicit none
  logical, intent(in) :: holds
  character(*), intent(in) :: what

  if (.not. holds) error stop 'failed: '//what
end subroutine
