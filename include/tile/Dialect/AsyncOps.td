// Copies that run while a block works. Only the compiler writes these ops.

#ifndef TILE_DIALECT_ASYNCOPS_TD
#define TILE_DIALECT_ASYNCOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/TileDialect.td"

def Tile_TensorMapType : TypeDef<Tile_Dialect, "TensorMap"> {
  let mnemonic = "tensor_map";
  let summary = "tensor map";
  let description = [{ What the copy engine knows of an array. See `tile.tensor_map`. }];
}

def Tile_StartCopiesOp : Tile_Op<"start_copies", [NoRegionArguments, NoTerminator, SingleBlock]> {
  let summary = "A batch of copies to shared memory that may end later";
  let description = [{
    The parallel loops inside load from global memory and store to shared. Their stores may land
    at any time until a `tile.wait_copies` covers the batch, and no barrier is placed for them.

    ```mlir
    tile.start_copies {
      tile.parallel (%i) in (%c1024) { ... }
    }
    ```
  }];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$region attr-dict";
  let hasVerifier = 1;
}

def Tile_AsyncCopyOp : Tile_Op<"async_copy", [AttrSizedOperandSegments]> {
  let summary = "One thread's part of a `tile.start_copies`";
  let description = [{
    Copies 4, 8 or 16 aligned bytes from an array, or through a pointer, to a shared buffer. Where
    the mask is false, nothing is read and zeros are written.

    ```mlir
    tile.async_copy 16 from %a[%i, %j] where %live to %ring[%stage, %r, %c]
        : memref<?x?xf16> to memref<3x128x32xf16>
    ```
  }];
  let arguments = (ins I64Attr:$bytes, Arg<AnyType, "", [MemRead]>:$source,
                       Variadic<Index>:$source_indices, Optional<I1>:$mask,
                       Arg<AnyStaticShapeMemRef, "", [MemWrite]>:$target, Variadic<Index>:$indices);
  let assemblyFormat = [{
    $bytes `from` $source `[` $source_indices `]` (`where` $mask^)? `to` $target `[` $indices `]`
    attr-dict `:` type($source) `to` type($target)
  }];
  let hasVerifier = 1;
}

def Tile_WaitCopiesOp : Tile_Op<"wait_copies"> {
  let summary = "Waits until at most so many of this thread's batches of copies are unfinished";
  let description = [{
    Batches finish in order. Other threads see the data after a barrier, and so do their products
    `on warpgroups` if the wait is `fenced`.

    ```mlir
    tile.wait_copies 1 fenced
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending, UnitAttr:$fenced);
  let assemblyFormat = "$pending (`fenced` $fenced^)? attr-dict";
}

def Tile_TensorMapOp : Tile_Op<"tensor_map", [AttrSizedOperandSegments, HasParent<"KernelOp">]> {
  let summary = "Describes an array, and the boxes that are cut from it, to the copy engine";
  let description = [{
    The launch makes it and passes it to the kernel. The array starts where the argument `source`
    does. Axes are listed innermost first, `strides` count elements, and the first axis has a stride
    of 1 that is not listed. What lies outside `extents` reads as zero. A box lands densely, under a
    swizzle of so many bytes: 0, 32, 64 or 128. Each map is a parameter of the kernel, in order, so
    one that has no use stays.

    The copy engine needs rows that start on 16-byte boundaries. For other rows, `repack` names a
    kernel that the launch runs first, to copy them to scratch memory, which the map then describes.

    A map of `patches` is for convolutions (im2col). Its axes are channels, width, height and
    images, and its box is `[channels, pixels, 1, 1]`. From one row of the box to the next, a pixel
    moves by the first of the `steps` along the width, then by the second along the height, then to
    the next image. It stays in a frame, whose corners are listed as left, top, right and bottom. The
    first two count from the image's first pixel and the others from its last, from -128 to 127.

    ```mlir
    %map = tile.tensor_map %a extents [%k, %m] strides [%k] box [64, 128] swizzle 128 : memref<?x?xf16>
    %patches = tile.tensor_map %x extents [%c, %w, %h, %n] strides [%c, %line, %image]
        box [64, 128, 1, 1] swizzle 128 patches [%left, %top, %right, %bottom] steps [2, 2]
        : memref<?x?x?x?xf16>
    ```
  }];
  let arguments = (ins AnyType:$source, Variadic<Index>:$extents, Variadic<Index>:$strides,
                       DenseI64ArrayAttr:$box, I64Attr:$swizzle,
                       OptionalAttr<FlatSymbolRefAttr>:$repack, Variadic<Index>:$corners,
                       OptionalAttr<DenseI64ArrayAttr>:$steps);
  let results = (outs Tile_TensorMapType:$result);
  let assemblyFormat = [{
    $source `extents` `[` $extents `]` `strides` `[` $strides `]` `box` $box
    `swizzle` $swizzle (`repack` $repack^)? (`patches` `[` $corners^ `]` `steps` $steps)?
    attr-dict `:` type($source)
  }];
  let hasVerifier = 1;
}

def Tile_ResidentBlocksOp : Tile_Op<"resident_blocks", [Pure, HasParent<"KernelOp">]> {
  let summary = "As many of the wanted blocks as the GPU holds at once";
  let description = [{
    The lesser of `wanted` and `each` times the GPU's multiprocessors. It is the one extent of a
    grid whose blocks take turns at the work, so a launch that cannot ask the GPU may use `wanted`.

    ```mlir
    %blocks = tile.resident_blocks %tiles, 2 each
    ```
  }];
  let arguments = (ins Index:$wanted, ConfinedAttr<I64Attr, [IntPositive]>:$each);
  let results = (outs Index:$result);
  let assemblyFormat = "$wanted `,` $each `each` attr-dict";
}

def Tile_ProducerOp : Tile_Op<"producer", [NoRegionArguments, NoTerminator, SingleBlock,
                                           HasParent<"GroupOp">]> {
  let summary = "What one more thread does while the group works";
  let description = [{
    The block has a warp beyond its one group, of which one thread runs the region and nothing
    else. The group runs what follows. They meet only at the signals, one of each kind for each
    stage of a ring, which this op sets up.

    A signal completes again and again, in phases of alternating parity from 0. One that is `full`
    does so when the bytes of a `tile.expect_bytes` have landed, and one that is `empty` when the
    whole group has run `tile.release`.

    If it is `paired`, blocks `2n` and `2n + 1` run side by side and can fill each other's rings. A
    signal is then `empty` after two releases, and neither block ends before the other.

    `blocks` is how many a multiprocessor must have registers for. With `registers`, the producer's
    warp is the first of a warpgroup, which hands its own over until each thread of the group has
    that many.

    ```mlir
    tile.producer full %full empty %empty : memref<4xi64> {
      ...
    }
    ```
  }];
  let arguments = (ins MemRefRankOf<[I64], [1]>:$full, MemRefRankOf<[I64], [1]>:$empty,
                       UnitAttr:$paired, OptionalAttr<I64Attr>:$blocks,
                       OptionalAttr<I64Attr>:$registers);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `full` $full `empty` $empty (`paired` $paired^)? (`blocks` $blocks^)?
    (`registers` $registers^)? `:` type($full) `,` type($empty) $region attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The threads that the block has beyond its group.
    int64_t countThreads();
    /// What each of them keeps, if they hand over `registers`.
    int64_t countKeptRegisters();
  }];
}

def Tile_AwaitOp : Tile_Op<"await"> {
  let summary = "Waits until a signal's latest complete phase has this parity";
  let description = [{
    A new signal counts as having completed a phase of parity 1.

    ```mlir
    tile.await %full[%stage] parity %parity : memref<4xi64>
    ```
  }];
  let arguments = (ins MemRefRankOf<[I64], [1]>:$signals, Index:$stage, I32:$parity);
  let assemblyFormat = "$signals `[` $stage `]` `parity` $parity attr-dict `:` type($signals)";
}

def Tile_ReleaseOp : Tile_Op<"release"> {
  let summary = "Says that the group has finished reading a stage";
  let description = [{
    All threads of the group run it. It is `fenced` if the stage was read by more than products
    `on warpgroups`. Under a `paired` producer it is said twice: to this block, and to block 0 or 1
    of the pair.

    ```mlir
    tile.release %empty[%stage] : memref<4xi64>
    ```
  }];
  let arguments = (ins MemRefRankOf<[I64], [1]>:$signals, Index:$stage, UnitAttr:$fenced,
                       Optional<I32>:$partner);
  let assemblyFormat = [{
    $signals `[` $stage `]` (`and` $partner^)? (`fenced` $fenced^)? attr-dict `:` type($signals)
  }];
}

def Tile_ExpectBytesOp : Tile_Op<"expect_bytes"> {
  let summary = "Says how many bytes of boxes will complete a signal's phase";
  let description = [{
    ```mlir
    tile.expect_bytes 16384 on %full[%stage] : memref<4xi64>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$bytes,
                       MemRefRankOf<[I64], [1]>:$signals, Index:$stage);
  let assemblyFormat = "$bytes `on` $signals `[` $stage `]` attr-dict `:` type($signals)";
}

def Tile_LoadBoxOp : Tile_Op<"load_box", [AttrSizedOperandSegments]> {
  let summary = "Has the copy engine move a box of an array to a shared buffer";
  let description = [{
    The box starts at `origin` in the array and at `indices` in the buffer, whose swizzle is the
    map's. Its bytes count towards the signal as they land. With `multicast`, all this happens in both
    blocks of a pair.

    With a map of patches, the origin must lie in the map's frame. Two more numbers follow it, from
    0 to 255: the filter's tap, which is added to each pixel's place along the width and the height.

    ```mlir
    tile.load_box %map[%column, %row] to %ring[%stage, %c0, %c0] on %full[%stage]
        : memref<4x128x64xf16>, memref<4xi64>
    ```
  }];
  let arguments = (ins Tile_TensorMapType:$map, Variadic<I32>:$origin,
                       AnyStaticShapeMemRef:$target, Variadic<Index>:$indices,
                       MemRefRankOf<[I64], [1]>:$signals, Index:$stage, UnitAttr:$multicast);
  let assemblyFormat = [{
    $map `[` $origin `]` `to` $target `[` $indices `]` `on` $signals `[` $stage `]`
    (`multicast` $multicast^)? attr-dict `:` type($target) `,` type($signals)
  }];
  let hasVerifier = 1;
}

def Tile_SendFragmentOp : Tile_Op<"send_fragment", [AllElementTypesMatch<["source", "slots"]>]> {
  let summary = "Has the copy engine store a product's result";
  let description = [{
    The fragment is laid out as an accumulator of the tensor cores, and goes to the map's array from
    `origin` on. Each warp sends its part box by box, through its own share of `slots`, and meets no
    other warp. The slots stay in use until a `tile.wait_boxes`, or this op's next run. If it `adds`,
    each element, of f32 or i32, is a relaxed atomic addition.

    ```mlir
    tile.send_fragment %c through %slots to %map[%column, %row]
        : memref<64x128xf16>, memref<8x16x64xf16>
    ```
  }];
  let arguments = (ins AnyStaticShapeMemRef:$source, AnyStaticShapeMemRef:$slots,
                       Tile_TensorMapType:$map, Variadic<I32>:$origin, UnitAttr:$adds);
  let assemblyFormat = [{
    $source `through` $slots `to` $map `[` $origin `]` (`adds` $adds^)? attr-dict
    `:` type($source) `,` type($slots)
  }];
  let hasVerifier = 1;
}

def Tile_StoreBoxOp : Tile_Op<"store_box", [AttrSizedOperandSegments]> {
  let summary = "Has the copy engine move a box that a warp has written to an array";
  let description = [{
    All threads of the warp run it, with the same operands. What lies outside the array is dropped.
    `adds` is as for `tile.send_fragment`.

    ```mlir
    tile.store_box %slots[%slot, %c0, %c0] to %map[%column, %row] : memref<8x16x64xf16>
    ```
  }];
  let arguments = (ins AnyStaticShapeMemRef:$buffer, Variadic<Index>:$indices,
                       Tile_TensorMapType:$map, Variadic<I32>:$origin, UnitAttr:$adds);
  let assemblyFormat = [{
    $buffer `[` $indices `]` `to` $map `[` $origin `]` (`adds` $adds^)? attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

def Tile_WaitBoxesOp : Tile_Op<"wait_boxes"> {
  let summary = "Waits until at most so many of the boxes that a warp stored are still being read";
  let description = [{
    The array is only sure to have them when the kernel has ended, or if the wait lasts until they
    are `written`.

    ```mlir
    tile.wait_boxes 1 %slots : memref<8x16x64xf16>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending,
                       AnyStaticShapeMemRef:$slots, UnitAttr:$written);
  let assemblyFormat = "$pending $slots (`written` $written^)? attr-dict `:` type($slots)";
}

#endif
