! Makes the calls of calls.inc, and writes their results to a file.
program calls
  use kernels_mod
  use levels_mod
  use looped_mod
  use net_mod
  implicit none

  integer(c_int64_t), parameter :: rows = 24, n = 1000
  real(c_float), save :: samples(224 * rows), y(224, rows, 3), d_rows(18, rows), vectors(n, 4)
  real(c_float) :: total, total_again
  integer(c_int8_t), allocatable :: workspace(:)
  integer(c_int64_t) :: given
  type(c_ptr) :: flow
  integer :: i, unit

  ! These workers start with the traps on.
  !$omp parallel do
  do i = 1, size(samples)
    samples(i) = real(mod((i - 1) * 37, 101) - 50) / 16
  end do

  allocate(workspace(net_workspace(rows)))
  if (net(batch=rows, x=samples, y=y(:, :, 1)) /= NET_OK) error stop 1
  if (net_with(workspace, rows, samples, y(:, :, 2)) /= NET_OK) error stop 2
  if (net_vjp(rows, samples, y(:, :, 3), samples, d_rows) /= NET_VJP_OK) error stop 3
  if (looped(n, samples, 4_c_int64_t, vectors(:, 1), vectors(:, 2)) /= LOOPED_OK) error stop 4
  total = entropy(int(n), samples)
  total_again = entropy_vjp(int(n), samples, 1.0, vectors(:, 3))
  if (entropy_vjp_status() /= ENTROPY_VJP_OK .or. abs(total_again / total - 1) > 1e-5) error stop 5
  if (levels(n, samples, vectors(:, 4)) /= LEVELS_OK) error stop 6

  open(newunit=unit, file='results', access='stream', status='replace')
  write(unit) y, d_rows, vectors(:, 1:2), total, vectors(:, 3:4)
  close(unit)

  ! A flow reads the global that is set here.
  gain = 2 * gain
  if (levels_open_flow(flow) /= LEVELS_OK) error stop 7
  if (levels_push_tokens(flow, 0, samples, n) /= LEVELS_OK) error stop 8
  if (levels_pull_tokens(flow, 0, vectors(:, 1), n, given) /= LEVELS_OK) error stop 9
  if (given /= n .or. maxval(abs(vectors(:, 1) - 2 * vectors(:, 4))) > 0) error stop 10
  if (levels_is_result_over(flow, 0) .or. len(levels_flow_message(flow)) /= 0) error stop 11
  call levels_close_flow(flow)

  if (net_message(NET_SHORT_WORKSPACE) // '.' /= 'the workspace is too small.') error stop 12
  if (net_load_weights('absent   ') /= NET_UNREADABLE_WEIGHTS) error stop 13
  total = entropy_vjp(int(n), vectors(:, 1), 1.0, vectors(1, 1))
  if (entropy_vjp_message(entropy_vjp_status()) /= '`x` overlaps `d_x`') error stop 14
  deallocate(workspace)
end program
