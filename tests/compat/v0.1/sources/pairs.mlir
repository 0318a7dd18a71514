dfg.process @add inputs(%x: f32) outputs(%y: f32) {
  dfg.loop inputs(%x: f32) outputs(%y: f32) {
    %a = dfg.pull %x : f32
    %b = dfg.pull %x : f32
    %sum = arith.addf %a, %b : f32
    dfg.push(%sum) %y : f32
  }
}
dfg.region @pairs inputs(%x: f32) outputs(%y: f32) {
  %x_tx, %x_rx = dfg.channel() : f32
  %y_tx, %y_rx = dfg.channel() : f32
  dfg.connect.input %x, %x_tx : f32
  dfg.instantiate @add inputs(%x_rx) outputs(%y_tx) : (f32) -> (f32)
  dfg.connect.output %y, %y_rx : f32
}
