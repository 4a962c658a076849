"""Writes the samples beside it, each with the program that users save such files with.

`make.py` needs SciPy, tifffile, imagecodecs and Pillow. `make.py petsc` needs petsc4py.
The tests know the values by the same formulas.
"""

import os
import sys
from pathlib import Path

import numpy as np

MATRIX = np.array([[4.0, -1, 0, 0], [-2, 5, -3, 0], [0, 0, 6, -1.5], [0.5, 0, 0, 7]])
z, y, x = np.indices((3, 18, 20))
STACK = (50 * z + 3 * y + x * x % 23 + 1).astype(np.uint8)
# A picture's top row is the highest y.
PAGES = STACK[:, ::-1]
MASK = PAGES[0] % 3 == 0


def scipy_files():
    import scipy.sparse as sp

    sp.save_npz("dia.npz", sp.dia_array(MATRIX))
    sp.save_npz("bsr.npz", sp.bsr_array(MATRIX.astype(np.float32), blocksize=(2, 1)))
    sp.save_npz("coo.npz", sp.coo_array(MATRIX))
    np.save("dense.npy", np.asfortranarray(MATRIX))
    np.savez_compressed("one.npz", np.asfortranarray(STACK))
    np.savez_compressed("several.npz", k=STACK, A=MATRIX)


def tifffile_files():
    import tifffile

    def write(name, pages, **options):
        tifffile.imwrite(name, pages, **{"photometric": "minisblack", **options})

    def tags(**values):
        codes = {"scale": (33550, "d"), "tie": (33922, "d"), "keys": (34735, "H"), "none": (42113, "s")}
        return [(*codes[key], len(value), value, True) for key, value in values.items()]

    zyx, packed = {"axes": "ZYX"}, {"compression": "zlib"}
    write("stack-one-directory.tif", PAGES, truncate=True)
    write("stack-imagej-one-directory.tif", PAGES, truncate=True, imagej=True, metadata=zyx, byteorder=">")
    write("stack-volume-tiles.tif", PAGES, volumetric=True, tile=(2, 16, 16), **packed)
    write("stack-volume-strips.tif", PAGES, volumetric=True, rowsperstrip=5, compression="packbits")
    write("stack-lzw-tiles.tif", PAGES.astype(">u2"), compression="lzw", tile=(16, 16), predictor=True, bigtiff=True)
    write("stack-floats.tif", PAGES.astype("f4"), predictor=True, tile=(16, 16), **packed)
    write("stack-unit-axes.tif", PAGES[None, :, None], metadata={"axes": "TZCYX"}, **packed)
    write("stack-rgb.tif", np.stack([PAGES] * 3, axis=-1), photometric="rgb", predictor=True, **packed)
    with tifffile.TiffWriter("stack-appended-with-thumbnail.tif") as file:
        for page in PAGES:
            file.write(page)
        file.write(PAGES[0, ::4, ::4], subfiletype=1)

    write("voxels-imagej.tif", PAGES, imagej=True, resolution=(2, 4), metadata={**zyx, "spacing": 3, "unit": "um"})
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 3000, "PhysicalSizeZUnit": "nm"}
    write("voxels.ome.tif", PAGES, metadata={**zyx, **sizes}, **packed)
    write("pixels-cm.tif", PAGES[0], resolution=(2, 4), resolutionunit="CENTIMETER")
    write("plane-72-dpi.tif", PAGES[0], resolution=(72, 72))
    write("map.tif", PAGES[0], extratags=tags(scale=(30, 10, 0), tie=(0, 0, 0, 1000, 5000, 0), none="0"))
    write("plane-degrees.tif", PAGES[0], extratags=tags(scale=(1, 1, 0), keys=(1, 1, 0, 1, 1024, 0, 1, 2)))

    tiny = np.ones((2, 2, 5, 6), np.uint8)
    write("channels.ome.tif", tiny, metadata={"axes": "ZCYX"})
    write("times.ome.tif", tiny[0], metadata={"axes": "TYX"})
    write("channels-imagej.tif", tiny[0], imagej=True, metadata={"axes": "CYX"})
    write("times-imagej.tif", tiny[0], imagej=True, metadata={"axes": "TYX"})
    write("times-tifffile.tif", tiny[0], metadata={"axes": "TYX"})
    write("four-axes.tif", tiny)
    for name in "two-stacks.tif", "two-images.ome.tif":
        with tifffile.TiffWriter(name) as file:
            for stack in tiny:
                file.write(stack, metadata=zyx)
    write("no-data.tif", np.float32([[1, -3.4028235e38]]), extratags=tags(none="-3.40282e+38"))


def pillow_files():
    from PIL import Image

    mask, grey = Image.fromarray(MASK), Image.fromarray(PAGES[0])
    lowest_bit_first = {"tiffinfo": {266: 2}}
    mask.save("mask-group4.tif", compression="group4")
    mask.save("mask-group4-fill-order.tif", compression="group4", **lowest_bit_first)
    mask.save("mask-fill-order.tif", compression="packbits", **lowest_bit_first)
    grey.save("plane-fill-order.tif", compression="tiff_lzw", **lowest_bit_first)
    grey.save("plane-96-dpi.png", dpi=(96, 96))
    grey.save("pixels.png", dpi=(2 * 0.0254, 4 * 0.0254))
    inverse = Image.fromarray(255 - PAGES[0]).convert("P")
    inverse.putpalette([255 - level for level in range(256) for _ in "rgb"])
    inverse.save("plane-palette.tif")

    def drawn(ink):
        return Image.fromarray(np.uint8(np.where(MASK[..., None], ink, 0)))

    drawn([0, 0, 0, 255]).save("drawn-black.png")
    drawn([200, 30, 30, 255]).save("drawn-red.tif", compression="tiff_lzw")
    drawn([255, 255]).save("drawn-white.tif", compression="tiff_lzw")
    Image.fromarray(~MASK).save("clear-one-bit.png", transparency=1)
    Image.fromarray(~MASK).convert("RGB").save("drawn-rgb.png", transparency=(255, 255, 255))
    Image.fromarray(~MASK).convert("L").convert("P").save("drawn-palette.png", transparency=255)
    grey.save("holes.png", transparency=1)


def petsc_files():
    from petsc4py import PETSc

    def write(name, *objects, native=False):
        viewer = PETSc.Viewer().createBinary(name, "w")
        if native:
            viewer.pushFormat(PETSc.Viewer.Format.NATIVE)
        for each in objects:
            each.view(viewer)
        viewer.destroy()
        Path(f"{name}.info").unlink(missing_ok=True)

    dense = PETSc.Mat().createDense(MATRIX.shape, array=np.asfortranarray(MATRIX))
    dense.assemble()
    sparse = dense.convert("aij", PETSc.Mat())
    first, second = (PETSc.Vec().createWithArray(row) for row in MATRIX[:2])
    write("petsc-system.dat", sparse, first)
    write("dense.petsc", dense, native=True)
    write("petsc-vectors", first, second)


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    for files in [petsc_files] if sys.argv[1:] == ["petsc"] else [scipy_files, tifffile_files, pillow_files]:
        files()
