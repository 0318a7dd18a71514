func.func private @level(f32) -> f32

dfg.operator @measure inputs(%x: f32) outputs(%y: f32) {
  %level = func.call @level(%x) : (f32) -> f32
  dfg.output %level : f32
}

dfg.region @levels inputs(%x: f32) outputs(%y: f32) {
  %x_tx, %x_rx = dfg.channel() : f32
  %y_tx, %y_rx = dfg.channel() : f32
  dfg.connect.input %x, %x_tx : f32
  dfg.instantiate @measure inputs(%x_rx) outputs(%y_tx) : (f32) -> (f32)
  dfg.connect.output %y, %y_rx : f32
}
