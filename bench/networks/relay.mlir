// Two processes that do next to nothing, so that the time is that of the channel between them.

dfg.operator @add_one inputs(%x: i32) outputs(%y: i32) {
  %one = arith.constant 1 : i32
  %sum = arith.addi %x, %one : i32
  dfg.output %sum : i32
}

dfg.operator @triple inputs(%x: i32) outputs(%y: i32) {
  %three = arith.constant 3 : i32
  %product = arith.muli %x, %three : i32
  dfg.output %product : i32
}

dfg.region @relay inputs(%x: i32) outputs(%y: i32) {
  %x_tx, %x_rx = dfg.channel() : i32
  %between_tx, %between_rx = dfg.channel() : i32
  %y_tx, %y_rx = dfg.channel() : i32
  dfg.connect.input %x, %x_tx : i32
  dfg.instantiate @add_one inputs(%x_rx) outputs(%between_tx) : (i32) -> (i32)
  dfg.instantiate @triple inputs(%between_rx) outputs(%y_tx) : (i32) -> (i32)
  dfg.connect.output %y, %y_rx : i32
}
