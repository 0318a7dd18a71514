! Calls a model and its gradient for each column of an atmosphere, inside its own OpenMP loop.
! An argument names a file of other weights.
program fortran_host
  use heating_mod
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none

  integer(c_int64_t), parameter :: levels = 60
  integer, parameter :: columns = 1000
  real(c_float), allocatable :: state(:, :, :), rates(:, :, :), slopes(:, :, :)
  character(len=4096) :: path
  integer :: i

  if (command_argument_count() > 0) then
    call get_command_argument(1, path)
    call require(heating_load_weights(path))
  end if

  ! The model's [levels, 4] is (4, levels) here, so each column is passed where it lies.
  allocate(state(4, levels, columns), rates(2, levels, columns), slopes(4, levels, columns))
  state = reshape([(sin(0.01 * real(mod(i, 997))), i = 1, size(state))], shape(state))

  !$omp parallel
  call heat_columns()
  !$omp end parallel

  print '(a, es15.7)', 'mean rate:  ', sum(real(rates, c_double)) / size(rates)
  print '(a, 4es15.7)', 'mean slopes:', sum(sum(real(slopes, c_double), 3), 2) / (levels * columns)
  deallocate(state, rates, slopes)

contains

  ! Each thread has a workspace of its own, so nothing is allocated in the loop.
  subroutine heat_columns()
    integer(c_int8_t), allocatable, target :: workspace(:)
    type(heating_context) :: context
    real(c_float) :: seed(2, levels), rates_again(2, levels)
    integer :: column

    context%threads = 1
    context%workspace_bytes = max(heating_workspace_for(1, levels), heating_vjp_workspace_for(1, levels))
    allocate(workspace(context%workspace_bytes))
    context%workspace = c_loc(workspace)

    !$omp do
    do column = 1, columns
      call require(heating_in(context, levels, state(:, :, column), rates(:, :, column)))
      ! With the rates as its seed, the gradient is that of half the sum of their squares.
      seed = rates(:, :, column)
      call require(heating_vjp_in(context, levels, state(:, :, column), rates_again, seed, &
                                  slopes(:, :, column)))
    end do
    !$omp end do
  end subroutine

  subroutine require(status)
    integer(c_int), intent(in) :: status
    if (status == HEATING_OK) return
    write(error_unit, '(2a)') 'heating: ', heating_message(status)
    error stop 1
  end subroutine

end program
