dfg.operator @square inputs(%x: f32) outputs(%y: f32) {
  %squared = arith.mulf %x, %x : f32
  dfg.output %squared : f32
}

dfg.region @top inputs(%x: f32) outputs(%y: f32) {
  %x_tx, %x_rx = dfg.channel() : f32
  %y_tx, %y_rx = dfg.channel() : f32
  dfg.connect.input %x, %x_tx : f32
  dfg.instantiate @square inputs(%x_rx) outputs(%y_tx) : (f32) -> (f32)
  dfg.connect.output %y, %y_rx : f32
}
