"""What explain() tells of shared memory and fragments, and its picture."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np

import tilec

SVG = "{http://www.w3.org/2000/svg}"


def build(*buffers, threads=32):
    """Fills each (declaration, shape) in turn and reads it back. The first is on line 5."""
    lines = []
    for number, (declaration, shape) in enumerate(buffers):
        memref = f"memref<{'x'.join(map(str, shape))}xf32>"
        extents = ", ".join(f"%n{number}_{axis}" for axis in range(len(shape)))
        indices = ", ".join(f"%i{axis}" for axis in range(len(shape)))
        layout = "".join(declaration.partition("layout")[1:])
        loop = f"tile.parallel ({indices}) in ({extents}) {layout}"
        element = f"%b{number}[{indices}] : {memref}"
        outside = f"%x[{'%i0, %i1' if len(shape) > 1 else '%block, %i0'}] : memref<?x?xf32>"
        constants = (f"%n{number}_{a} = arith.constant {n} : index" for a, n in enumerate(shape))
        lines.append(f"""%b{number} = tile.alloc {declaration} : {memref} {" ".join(constants)} \
            {loop} {{ %v = memref.load {outside}  memref.store %v, {element} }} \
            {loop} {{ %v = memref.load {element}  memref.store %v, {outside} }}""")
    body = "\n".join(lines)
    return tilec.compile(
        f"""tile.kernel @k(%x: memref<?x?xf32>, %blocks: index) {{
          %threads = arith.constant {threads} : index
          tile.grid (%block) in (%blocks) threads(%threads) {{
          tile.group (%g) in 1 of {threads} threads {{
          {body} }} }} }}"""
    )


def fragment(registers, threads, shape, label="f"):
    return f'fragment "{label}" layout<register = [{registers}], thread = [{threads}]>', shape


def section(explanation, heading):
    """Its lines, without their file names."""
    [found] = re.findall(rf"\n{heading}\n((?:  .*\n)+)", explanation)
    return [re.sub(r"^.*?:(?=\d+: )", "", line.strip()) for line in found.splitlines()]


def read(picture):
    """The lines of text, and the rows of (label, colour)."""
    nodes = list(ElementTree.fromstring(picture))[1:]
    text = "\n".join(node.text for node in nodes if node.text and not node.get("text-anchor"))
    cells = (pair for pair in itertools.pairwise(nodes) if pair[0].tag == f"{SVG}rect")
    rows = itertools.groupby(cells, lambda cell: cell[0].get("y"))
    return text, [[(label.text, box.get("fill")) for box, label in row] for _, row in rows]


def labels(rows):
    return [" ".join(label for label, _ in row) for row in rows]


def test_shared_memory_by_buffer():
    swizzle = "swizzle<panel = 0, bits = 3, shift = 3>"
    found = build(
        (f'shared "big" {swizzle}', (32, 32)), ('shared "later"', (256,)), ('shared "tiny"', (3,))
    ).explain()
    assert section(found, "Shared memory") == [
        "k: 4112 bytes in all",
        f"5: big: 32x32xf32 in 4096 bytes at offset 0, {swizzle}; "
        "shares storage with later (line 6)",
        "6: later: 256xf32 in 1024 bytes at offset 0; shares storage with big (line 5)",
        "7: tiny: 3xf32 in 16 bytes at offset 4096",
    ]
    assert found.picture is None and "<svg" not in found._repr_html_()


def test_a_small_fragment_is_drawn_whole_with_its_padding(tmp_path):
    layout = "d1: 2 by 1, d0: 2 by 1", "d1: 3 by 2"
    found = build(fragment(*layout, (2, 5)), fragment(*layout, (2, 5), "g"), threads=3).explain()
    assert section(found, "Fragments") == [
        "5: f, g: 2x5 elements, 4 to a thread: register = [{}], thread = [{}]".format(*layout)
    ]
    text, rows = read(found.picture)
    assert labels(rows) == ["0.0 0.1 1.0 1.1 2.0 pad", "0.2 0.3 1.2 1.3 2.2 pad"]
    colours = {(label.split(".")[0], colour) for row in rows for label, colour in row}
    assert len(colours) == len({colour for _, colour in colours}) == 4
    assert "are padding" in text and "copy" not in text and "Only the first" not in text
    found.picture.save(tmp_path / "f.svg")
    assert (tmp_path / "f.svg").read_text() == found.picture._repr_svg_()
    assert found.picture in found._repr_html_()


def test_copies_are_marked():
    copied = fragment("", "copies: 2, d0: 3 by 1", (3,))
    text, rows = read(build(copied, threads=8).explain().picture)
    assert labels(rows) == ["0+.0 2+.0 4+.0"] and "With thread 0 are 1, 6, 7." in text


def test_a_large_fragment_is_cropped_to_where_its_threads_repeat():
    large = fragment("d1: 4 by 1, d1: 2 by 64, d0: 20 by 2", "d1: 16 by 4, d0: 2 by 1", (40, 128))
    text, rows = read(build(large).explain().picture)
    assert len(rows) == 8 and labels(rows)[3] == " ".join(f"{t}.8-11" for t in range(16, 32))
    assert "first 64 of 128 along axis 1 are shown; the same threads hold the rest" in text


def test_a_label_stays_text():
    label = r"<b>&\22\0A\00\FF\EF\BF\BF\C3\A9"
    found = build(fragment("", "d0: 32 by 1", (32,), label)).explain()
    assert '<b>&"  \ufffd\ufffdé: 32 elements' in read(found.picture)[0]
    assert "<b>" not in found._repr_html_() and len(section(found, "Fragments")) == 1


def test_a_big_kernel_has_a_short_report():
    found = build(*(fragment("", "d0: 64 by 1", (n,)) for n in range(2, 42)), threads=64).explain()
    lines = section(found, "Fragments")
    assert len(lines) == 33 and lines[-1] == "and 8 more"
    assert read(found.picture)[0].endswith("28 more are not drawn.")


def test_the_dump_has_the_picture(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEC_DUMP_DIR", str(tmp_path))
    monkeypatch.setenv("TILEC_TARGET", "sim:sm_90a")
    kernel = build(fragment("", "d0: 32 by 1", (32,)))
    kernel(np.zeros((1, 32), np.float32), 0)
    [dumped] = tmp_path.rglob("layouts.svg")
    assert dumped.read_text() == kernel.explain().picture
