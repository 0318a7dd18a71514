dfg.operator @f inputs(%a: i32) outputs(%b: i32) {
  %c = arith.constant dense<[1.5]> : tensor<67108864xf64>
  dfg.output %a : i32
}
