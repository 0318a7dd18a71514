// A pipeline of two stages, each with state and a data-dependent rate. Only running the stages side
// by side can use a second thread.

dfg.process @sieve inputs(%x: i32) outputs(%y: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i32
  %factor = arith.constant 1664525 : i32
  %shift = arith.constant 15 : i32
  %mask = arith.constant 31 : i32
  %hash = arith.constant 0 : i32
  dfg.loop inputs(%x: i32) outputs(%y: i32) iter_args(%hash: i32) {
    %token = dfg.pull %x : i32
    %next = scf.for %k = %c0 to %c8 step %c1 iter_args(%h = %hash) -> (i32) {
      %sum = arith.addi %h, %token : i32
      %product = arith.muli %sum, %factor : i32
      %high = arith.shrui %product, %shift : i32
      %mixed = arith.xori %product, %high : i32
      scf.yield %mixed : i32
    }
    %low = arith.andi %next, %mask : i32
    %passes = arith.cmpi ne, %low, %zero : i32
    scf.if %passes {
      dfg.push(%next) %y : i32
    }
    dfg.yield %next : i32
  }
}

dfg.region @sieves inputs(%x: i32) outputs(%y: i32) {
  %x_tx, %x_rx = dfg.channel() : i32
  %between_tx, %between_rx = dfg.channel() : i32
  %y_tx, %y_rx = dfg.channel() : i32
  dfg.connect.input %x, %x_tx : i32
  dfg.instantiate @sieve inputs(%x_rx) outputs(%between_tx) : (i32) -> (i32)
  dfg.instantiate @sieve inputs(%between_rx) outputs(%y_tx) : (i32) -> (i32)
  dfg.connect.output %y, %y_rx : i32
}
