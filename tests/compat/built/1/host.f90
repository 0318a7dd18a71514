! A host of the first release. Every later one must build it and run it as it is.
! net.onnx gives y = x W for W = [[1, 2], [3, 4]], and doubled.onnx has twice that W.
program host
  use iso_c_binding
  use kernels_mod
  use net_mod
  use top_mod
  implicit none
  integer(c_int64_t), parameter :: two = 2
  real(c_float) :: x(2, 2) = reshape([1, 0, 1, 1], [2, 2]), y(2, 2), d_y(2, 2) = 1, d_x(2, 2)
  real(c_float) :: tokens(2) = [3, 4], squares(2)
  real(c_double) :: u(3) = [1, 2, 3], d_u(3), d_k, total
  integer(c_int8_t), allocatable, target :: workspace(:)
  integer(c_int64_t) :: given
  type(net_context) :: context
  type(c_ptr) :: flow

  if (net(batch=two, x=x, y=y) /= NET_OK) error stop 1
  if (any(nint(y) /= reshape([1, 2, 4, 6], [2, 2]))) error stop 2
  if (net(-two, x, y) /= NET_BAD_INPUT .or. len(net_message(NET_BAD_INPUT)) == 0) error stop 3
  if (net_extent(0, 1, two) /= 2) error stop 4
  allocate(workspace(max(net_workspace(two), net_vjp_workspace_for(1, two))))
  if (net_with(workspace, two, x, y) /= NET_OK) error stop 5
  context%workspace = c_loc(workspace)
  context%workspace_bytes = size(workspace)
  context%threads = 1
  if (net_vjp_in(context, two, x, y, d_y, d_x) /= NET_VJP_OK) error stop 6
  if (any(nint(d_x(:, 2)) /= [3, 7])) error stop 7
  deallocate(workspace)

  if (net_load_weights('doubled.weights') /= NET_OK) error stop 8
  if (net(two, x, y) /= NET_OK) error stop 9
  if (nint(y(2, 2)) /= 12 .or. net_use_weights(c_null_ptr) /= NET_OK) error stop 10

  total = loss_vjp(3, 2d0, u, 1d0, d_u, d_k)
  if (loss_vjp_status() /= LOSS_VJP_OK .or. nint(total) /= nint(loss(3, 2d0, u))) error stop 11
  if (any(nint(d_u) /= [4, 8, 12]) .or. nint(d_k) /= 14) error stop 12
  total = loss_vjp(3, -1d0, u, 1d0, d_u, d_k)
  if (loss_vjp_status() < LOSS_VJP_FAULT) error stop 13
  if (index(loss_vjp_message(loss_vjp_status()), 'loss.c') == 0) error stop 14

  if (top(two * TOP_INPUT0_TOKENS, tokens, squares) /= TOP_OK) error stop 15
  if (any(nint(squares) /= [9, 16]) .or. len(top_message(TOP_DEADLOCK)) == 0) error stop 16
  if (top_open_flow(flow) /= TOP_OK) error stop 17
  if (top_awaited_input(flow) /= 0) error stop 18
  if (top_push_tokens(flow, 0, tokens(2:), 1_c_int64_t) /= TOP_OK) error stop 19
  if (top_end_input(flow, 0) /= TOP_OK) error stop 20
  if (top_pull_tokens(flow, 0, squares, two, given) /= TOP_OK) error stop 21
  if (given /= 1 .or. nint(squares(1)) /= 16) error stop 22
  if (.not. top_is_result_over(flow, 0) .or. len(top_flow_message(flow)) /= 0) error stop 23
  call top_close_flow(flow)
  print '(a)', 'done'
end program
