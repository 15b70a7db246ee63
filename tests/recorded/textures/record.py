"""Runs cases on a real GPU: `python record.py OUT.npz FIRST_SEED SEEDS THREADS`.

Needs cuda-bindings. A texture leaves its results, and a surface that is written the bits
that changed.
"""

import ctypes
import functools
import sys

import cases
import numpy as np
from cuda.bindings import driver

FORMATS = {"u1": 1, "u2": 2, "u4": 3, "i1": 8, "i2": 9, "i4": 10, "f2": 16, "f4": 32}
FLAGS = {"normalised_coordinates": 2, "srgb": 16, "seamless": 64}
HOST, ARRAY = driver.CUmemorytype(1), driver.CUmemorytype(3)


def checked(answer):
    assert not answer[0], answer[0]
    return answer[-1]


def upload(data):
    memory = checked(driver.cuMemAlloc(data.nbytes))
    checked(driver.cuMemcpyHtoD(memory, data.ctypes.data, data.nbytes))
    return memory


def copy(array, texels, on_device, on_host):
    """The last two are `src` and `dst`, in some order."""
    how, (depth, height, *_), pitch = driver.CUDA_MEMCPY3D(), texels.shape, texels[0, 0].nbytes
    how.WidthInBytes, how.Height, how.Depth = pitch, height, depth
    for name, value in {"MemoryType": ARRAY, "Array": array}.items():
        setattr(how, on_device + name, value)
    host = {"MemoryType": HOST, "Host": texels.ctypes.data, "Pitch": pitch, "Height": height}
    for name, value in host.items():
        setattr(how, on_host + name, value)
    checked(driver.cuMemcpy3D(how))


def resource_of(case):
    resource, first = driver.CUDA_RESOURCE_DESC(), case.levels[0]
    format, channels = driver.CUarray_format(FORMATS[first.dtype.str[1:]]), first.shape[3]
    if case.resource in ("linear", "pitched"):
        rows = first.view("u1").reshape(first.shape[1], -1)
        padded = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 32)])
        if case.resource == "linear":
            resource.resType, part = driver.CUresourcetype(2), resource.res.linear
            part.sizeInBytes = first.nbytes
        else:
            resource.resType, part = driver.CUresourcetype(3), resource.res.pitch2D
            part.width, part.height, part.pitchInBytes = *case.shape[:2], padded.shape[1]
        part.devPtr, part.format, part.numChannels = upload(padded), format, channels
        return resource
    how = driver.CUDA_ARRAY3D_DESCRIPTOR()
    how.Width, how.Height, how.Depth, how.Format, how.NumChannels = *case.shape, format, channels
    how.Flags = (case.geometry[0] == "a") | 2 * (case.resource == "surface")
    how.Flags |= 4 * ("cube" in case.geometry)
    if case.resource == "mipmapped":
        chain = checked(driver.cuMipmappedArrayCreate(how, len(case.levels)))
        resource.resType, resource.res.mipmap.hMipmappedArray = driver.CUresourcetype(1), chain
        for level, texels in enumerate(case.levels):
            copy(checked(driver.cuMipmappedArrayGetLevel(chain, level)), texels, "dst", "src")
    else:
        array = checked(driver.cuArray3DCreate(how))
        resource.resType, resource.res.array.hArray = driver.CUresourcetype(0), array
        copy(array, first, "dst", "src")
    return resource


def texture_of(resource, sampler):
    how = driver.CUDA_TEXTURE_DESC()
    how.addressMode = [*map(driver.CUaddress_mode, sampler["address_modes"])]
    how.filterMode = driver.CUfilter_mode(int(sampler["filters"]))
    how.mipmapFilterMode = driver.CUfilter_mode(int(sampler.get("filters_levels", 0)))
    how.flags = sum(flag * bool(sampler[name]) for name, flag in FLAGS.items())
    how.flags |= (not sampler["normalised_values"]) | 32 * (not sampler.get("optimises_trilinear"))
    how.mipmapLevelBias = sampler.get("level_bias", 0)
    how.minMipmapLevelClamp = sampler.get("least_level", 0)
    how.maxMipmapLevelClamp = sampler.get("most_level", 0)
    ctypes.memmove(how.getPtr() + 40, np.uint32(sampler["border"]).tobytes(), 16)
    return checked(driver.cuTexObjectCreate(resource, how, None))


@functools.cache
def kernel(ptx):
    module = checked(driver.cuModuleLoadData(ptx.encode() + b"\0"))
    return checked(driver.cuModuleGetFunction(module, b"probe"))


def run(case):
    resource, operands = resource_of(case), case.operands
    if case.resource == "surface":
        handle = checked(driver.cuSurfObjectCreate(resource))
    else:
        handle = texture_of(resource, case.sampler)
    results = np.zeros((len(operands), 4), np.uint32)
    arguments = np.uint64([int(handle), int(upload(operands)), int(upload(results))])
    pointers = np.uint64([arguments.ctypes.data + 8 * n for n in range(3)])
    shape = len(operands) // 32, 1, 1, 32, 1, 1
    checked(driver.cuLaunchKernel(kernel(case.ptx), *shape, 0, 0, pointers.ctypes.data, 0))
    checked(driver.cuMemcpyDtoH(results.ctypes.data, int(arguments[2]), results.nbytes))
    if not case.is_written:
        return results
    texels = np.zeros_like(case.levels[0])
    copy(resource.res.array.hArray, texels, "src", "dst")
    return texels ^ case.levels[0]


if __name__ == "__main__":
    path, (first, seeds, threads) = sys.argv[1], map(int, sys.argv[2:])
    checked(driver.cuInit(0))
    checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(0))))
    recorded = {}
    for form in cases.FORMS:
        runs = (run(cases.case(form, seed, threads)) for seed in range(first, first + seeds))
        recorded[form] = np.concatenate([each.view("u4").reshape(-1) for each in runs])
    np.savez_compressed(path, **recorded)
