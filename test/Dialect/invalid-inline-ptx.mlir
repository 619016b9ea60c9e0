// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @no_result(%x: i32) {
  // expected-error @below {{needs a result}}
  tile.inline_ptx "" (%x) : (i32) -> ()
  return
}

// -----

func.func @null(%x: i32) {
  // expected-error @below {{cannot hold a null character}}
  %y = tile.inline_ptx "not.b32 $0, $1; // \00" (%x) : (i32) -> i32
  return
}

// -----

func.func @not_ascii(%x: i32) {
  // expected-error @below {{must be ASCII}}
  %y = tile.inline_ptx "not.b32 $0, $1; // \C2\AC" (%x) : (i32) -> i32
  return
}

// -----

func.func @open_comment(%x: i32) {
  // expected-error @below {{comments and braces of inline PTX must pair up}}
  %y = tile.inline_ptx "not.b32 $0, $1; /* flips" (%x) : (i32) -> i32
  return
}

// -----

func.func @leaves_its_scope(%x: i32) {
  // expected-error @below {{comments and braces of inline PTX must pair up}}
  %y = tile.inline_ptx "} not.b32 $0, $1; {" (%x) : (i32) -> i32
  return
}

// -----

func.func @no_such_register(%x: i32) {
  // expected-error @below {{must name a register from $0 to $1}}
  %y = tile.inline_ptx "not.b32 $0, $1; // and $2" (%x) : (i32) -> i32
  return
}

// -----

func.func @modifier(%x: i32) {
  // expected-error @below {{must name a register from $0 to $1}}
  %y = tile.inline_ptx "not.b32 ${0}, ${1:c};" (%x) : (i32) -> i32
  return
}

// -----

func.func @memory(%x: i64) {
  // expected-error @below {{'ld.global.b32' is not supported in inline PTX}}
  %y = tile.inline_ptx "{ .reg .pred p; setp.ne.b64 p, $1, 0; @p ld.global.b32 $0, [$1]; }" (%x) : (i64) -> i32
  return
}

// -----

func.func @other_threads(%x: i32) {
  // expected-error @below {{'shfl.sync.bfly.b32' is not supported in inline PTX}}
  %y = tile.inline_ptx "/* add */ shfl.sync.bfly.b32 $0, $1, 1, 31, -1;" (%x) : (i32) -> i32
  return
}

// -----

func.func @special_register() {
  // expected-error @below {{'%laneid' is not supported in inline PTX}}
  %y = tile.inline_ptx ".reg .b32 %t<2>; mov.b32 %t0, %laneid; mov.b32 $0, %t0;" () : () -> i32
  return
}

// -----

func.func @two_shapes(%x: tensor<4xi32>) {
  // expected-error @below {{same shape}}
  %y = tile.inline_ptx "not.b32 $0, $1;" (%x) : (tensor<4xi32>) -> tensor<8xi32>
  return
}
