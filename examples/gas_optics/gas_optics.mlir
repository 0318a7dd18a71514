// Shortwave gas optics for columns of 60 layers, in 14 bands of 16 g-points.
// One round is one column: 60 tokens on each input, and 14 x 60 on each result.

!Nodes = vector<3xindex>  // j_T, j_strato, j_p
!Weights = vector<3xf32>  // f_T, f_p, k
!Gases = vector<7xf32>
!Depths = vector<16xf32>

// These are in operators.c.
func.func private @compute_T_prime_impl(f32) -> (index, f32)
func.func private @compute_p_prime_impl(f32) -> (index, index, f32)
func.func private @compute_k_impl(f32, f32) -> f32
func.func private @compute_dry_fact_impl(f32) -> f32
func.func private @compute_eta_bnd_impl(index, index, index, f32, !Gases)
    -> (vector<2xf32>, vector<2xindex>, vector<2xf32>)
func.func private @tau_major_bnd_impl(index, index, f32, index, index, f32, vector<2xf32>,
                                      vector<2xindex>, vector<2xf32>) -> !Depths
func.func private @tau_minor_bnd_impl(index, index, f32, index, f32, f32, !Gases, f32,
                                      vector<2xindex>, vector<2xf32>) -> !Depths
func.func private @tau_rayleigh_bnd_impl(index, index, f32, index, f32, !Gases,
                                         vector<2xindex>, vector<2xf32>) -> !Depths

// Where a layer lies in the tables, which is the same in every band.
dfg.operator @locate inputs(%T: f32, %p: f32) outputs(%nodes: !Nodes, %weights: !Weights) {
  %j_T, %f_T = func.call @compute_T_prime_impl(%T) : (f32) -> (index, f32)
  %j_strato, %j_p, %f_p = func.call @compute_p_prime_impl(%p) : (f32) -> (index, index, f32)
  %k = func.call @compute_k_impl(%T, %p) : (f32, f32) -> f32
  %j = vector.from_elements %j_T, %j_strato, %j_p : !Nodes
  %f = vector.from_elements %f_T, %f_p, %k : !Weights
  dfg.output %j, %f : !Nodes, !Weights
}

// Takes a column, and gives it again for each band.
dfg.process @each_band
    inputs(%nodes: !Nodes, %weights: !Weights, %n_d: f32, %r_gas: !Gases)
    outputs(%bands: index, %all_nodes: !Nodes, %all_weights: !Weights, %all_n_d: f32,
            %all_r_gas: !Gases) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %band_count = arith.constant 14 : index
  %layer_count = arith.constant 60 : index
  dfg.loop inputs(%nodes: !Nodes, %weights: !Weights, %n_d: f32, %r_gas: !Gases) {
    %js = memref.alloca() : memref<60x!Nodes>
    %fs = memref.alloca() : memref<60x!Weights>
    %ns = memref.alloca() : memref<60xf32>
    %rs = memref.alloca() : memref<60x!Gases>
    scf.for %layer = %c0 to %layer_count step %c1 {
      %j = dfg.pull %nodes : !Nodes
      %f = dfg.pull %weights : !Weights
      %n = dfg.pull %n_d : f32
      %r = dfg.pull %r_gas : !Gases
      memref.store %j, %js[%layer] : memref<60x!Nodes>
      memref.store %f, %fs[%layer] : memref<60x!Weights>
      memref.store %n, %ns[%layer] : memref<60xf32>
      memref.store %r, %rs[%layer] : memref<60x!Gases>
    }
    scf.for %band = %c0 to %band_count step %c1 {
      scf.for %layer = %c0 to %layer_count step %c1 {
        %j = memref.load %js[%layer] : memref<60x!Nodes>
        %f = memref.load %fs[%layer] : memref<60x!Weights>
        %n = memref.load %ns[%layer] : memref<60xf32>
        %r = memref.load %rs[%layer] : memref<60x!Gases>
        dfg.push(%band) %bands : index
        dfg.push(%j) %all_nodes : !Nodes
        dfg.push(%f) %all_weights : !Weights
        dfg.push(%n) %all_n_d : f32
        dfg.push(%r) %all_r_gas : !Gases
      }
    }
  }
}

// One layer in one band.
dfg.operator @optical_depths
    inputs(%band: index, %nodes: !Nodes, %weights: !Weights, %n_d: f32, %r_gas: !Gases)
    outputs(%tau_g: !Depths, %tau_r: !Depths) {
  %j_T = vector.extract %nodes[0] : index from !Nodes
  %j_strato = vector.extract %nodes[1] : index from !Nodes
  %j_p = vector.extract %nodes[2] : index from !Nodes
  %f_T = vector.extract %weights[0] : f32 from !Weights
  %f_p = vector.extract %weights[1] : f32 from !Weights
  %k = vector.extract %weights[2] : f32 from !Weights
  %r_h2o = vector.extract %r_gas[0] : f32 from !Gases
  %dry_fact = func.call @compute_dry_fact_impl(%r_h2o) : (f32) -> f32

  %r_mix, %j_eta, %f_eta = func.call @compute_eta_bnd_impl(%band, %j_T, %j_strato, %n_d, %r_gas)
      : (index, index, index, f32, !Gases) -> (vector<2xf32>, vector<2xindex>, vector<2xf32>)
  %major = func.call @tau_major_bnd_impl(%band, %j_T, %f_T, %j_strato, %j_p, %f_p, %r_mix, %j_eta, %f_eta)
      : (index, index, f32, index, index, f32, vector<2xf32>, vector<2xindex>, vector<2xf32>) -> !Depths
  %minor = func.call @tau_minor_bnd_impl(%band, %j_T, %f_T, %j_strato, %k, %n_d, %r_gas, %dry_fact, %j_eta, %f_eta)
      : (index, index, f32, index, f32, f32, !Gases, f32, vector<2xindex>, vector<2xf32>) -> !Depths
  %scattered = func.call @tau_rayleigh_bnd_impl(%band, %j_T, %f_T, %j_strato, %n_d, %r_gas, %j_eta, %f_eta)
      : (index, index, f32, index, f32, !Gases, vector<2xindex>, vector<2xf32>) -> !Depths

  %absorbed = arith.addf %minor, %major : !Depths
  dfg.output %absorbed, %scattered : !Depths, !Depths
}

dfg.region @gas_optics inputs(%T: f32, %p: f32, %n_d: f32, %r_gas: !Gases)
                       outputs(%tau_g: !Depths, %tau_r: !Depths) {
  %T_tx, %T_rx = dfg.channel() : f32
  %p_tx, %p_rx = dfg.channel() : f32
  %n_d_tx, %n_d_rx = dfg.channel() : f32
  %r_gas_tx, %r_gas_rx = dfg.channel() : !Gases
  dfg.connect.input %T, %T_tx : f32
  dfg.connect.input %p, %p_tx : f32
  dfg.connect.input %n_d, %n_d_tx : f32
  dfg.connect.input %r_gas, %r_gas_tx : !Gases

  %nodes_tx, %nodes_rx = dfg.channel(60) : !Nodes
  %weights_tx, %weights_rx = dfg.channel(60) : !Weights
  dfg.instantiate @locate inputs(%T_rx, %p_rx) outputs(%nodes_tx, %weights_tx)
      : (f32, f32) -> (!Nodes, !Weights)

  %bands_tx, %bands_rx = dfg.channel(60) : index
  %all_nodes_tx, %all_nodes_rx = dfg.channel(60) : !Nodes
  %all_weights_tx, %all_weights_rx = dfg.channel(60) : !Weights
  %all_n_d_tx, %all_n_d_rx = dfg.channel(60) : f32
  %all_r_gas_tx, %all_r_gas_rx = dfg.channel(60) : !Gases
  dfg.instantiate @each_band inputs(%nodes_rx, %weights_rx, %n_d_rx, %r_gas_rx)
      outputs(%bands_tx, %all_nodes_tx, %all_weights_tx, %all_n_d_tx, %all_r_gas_tx)
      : (!Nodes, !Weights, f32, !Gases) -> (index, !Nodes, !Weights, f32, !Gases)

  %tau_g_tx, %tau_g_rx = dfg.channel() : !Depths
  %tau_r_tx, %tau_r_rx = dfg.channel() : !Depths
  dfg.instantiate @optical_depths
      inputs(%bands_rx, %all_nodes_rx, %all_weights_rx, %all_n_d_rx, %all_r_gas_rx)
      outputs(%tau_g_tx, %tau_r_tx) : (index, !Nodes, !Weights, f32, !Gases) -> (!Depths, !Depths)
  dfg.connect.output %tau_g, %tau_g_rx : !Depths
  dfg.connect.output %tau_r, %tau_r_rx : !Depths
}
