// Finds bursts in a stream of samples: where their power rises past one threshold, and where it
// falls below a lower one.

// y[n] = x[n] - x[n-1] + 0.995 y[n-1]
dfg.operator @block_dc inputs(%x: f32) outputs(%y: f32)
    iter_args(%last_x: f32, %last_y: f32) initialize {
  %zero = arith.constant 0.0 : f32
  dfg.yield %zero, %zero : f32, f32
} {
  %pole = arith.constant 0.995 : f32
  %step = arith.subf %x, %last_x : f32
  %decayed = arith.mulf %pole, %last_y : f32
  %next = arith.addf %step, %decayed : f32
  dfg.output %next : f32
  dfg.yield %x, %next : f32, f32
}

dfg.operator @square inputs(%x: f32) outputs(%y: f32) {
  %power = arith.mulf %x, %x : f32
  dfg.output %power : f32
}

// A filter of eight taps. The newest sample is the last of the history.
dfg.operator @smooth inputs(%x: f32) outputs(%y: f32)
    iter_args(%history: vector<8xf32>) initialize {
  %silence = arith.constant dense<0.0> : vector<8xf32>
  dfg.yield %silence : vector<8xf32>
} {
  %taps = arith.constant dense<[0.05, 0.1, 0.15, 0.2, 0.2, 0.15, 0.1, 0.05]> : vector<8xf32>
  %newest = vector.broadcast %x : f32 to vector<1xf32>
  %window = vector.shuffle %history, %newest [1, 2, 3, 4, 5, 6, 7, 8] : vector<8xf32>, vector<1xf32>
  %terms = arith.mulf %taps, %window : vector<8xf32>
  %sum = vector.reduction <add>, %terms : vector<8xf32> into f32
  dfg.output %sum : f32
  dfg.yield %window : vector<8xf32>
}

// Keeps the last of every four.
dfg.process @decimate inputs(%x: f32) outputs(%y: f32) {
  dfg.loop inputs(%x: f32) outputs(%y: f32) {
    %0 = dfg.pull %x : f32
    %1 = dfg.pull %x : f32
    %2 = dfg.pull %x : f32
    %3 = dfg.pull %x : f32
    dfg.push(%3) %y : f32
  }
}

// How many tokens this gives depends on the data.
dfg.process @detect inputs(%level: f32) outputs(%time: index, %is_start: i1) {
  %high = arith.constant 0.2 : f32
  %low = arith.constant 0.05 : f32
  %stride = arith.constant 4 : index
  %sample = arith.constant 3 : index
  %was_on = arith.constant false
  dfg.loop inputs(%level: f32) outputs(%time: index, %is_start: i1)
      iter_args(%sample: index, %was_on: i1) {
    %power = dfg.pull %level : f32
    %threshold = arith.select %was_on, %low, %high : f32
    %is_on = arith.cmpf ogt, %power, %threshold : f32
    %has_changed = arith.xori %is_on, %was_on : i1
    scf.if %has_changed {
      dfg.push(%sample) %time : index
      dfg.push(%is_on) %is_start : i1
    }
    %next = arith.addi %sample, %stride : index
    dfg.yield %next, %is_on : index, i1
  }
}

dfg.region @signal_chain inputs(%samples: f32) outputs(%time: index, %is_start: i1) {
  %raw_tx, %raw_rx = dfg.channel() : f32
  %centred_tx, %centred_rx = dfg.channel(1024) : f32
  %power_tx, %power_rx = dfg.channel(1024) : f32
  %smooth_tx, %smooth_rx = dfg.channel(1024) : f32
  %level_tx, %level_rx = dfg.channel(1024) : f32
  %time_tx, %time_rx = dfg.channel() : index
  %is_start_tx, %is_start_rx = dfg.channel() : i1

  dfg.connect.input %samples, %raw_tx : f32
  dfg.instantiate @block_dc inputs(%raw_rx) outputs(%centred_tx) : (f32) -> (f32)
  dfg.instantiate @square inputs(%centred_rx) outputs(%power_tx) : (f32) -> (f32)
  dfg.instantiate @smooth inputs(%power_rx) outputs(%smooth_tx) : (f32) -> (f32)
  dfg.instantiate @decimate inputs(%smooth_rx) outputs(%level_tx) : (f32) -> (f32)
  dfg.instantiate @detect inputs(%level_rx) outputs(%time_tx, %is_start_tx) : (f32) -> (index, i1)
  dfg.connect.output %time, %time_rx : index
  dfg.connect.output %is_start, %is_start_rx : i1
}
