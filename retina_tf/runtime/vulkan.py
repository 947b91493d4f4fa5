"""Tell a GPU from a driver that emulates one, which LiteRT would take without a word.

Many Linux systems come with Mesa's llvmpipe, and a network is far slower on it than on the CPU.
"""

import ctypes
import os
import struct

_LOADER = "libvulkan.so.1"
_CHOICES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")  # with which a user names the driver
_INSTANCE_CREATE_INFO, _TYPE_CPU, _MOST_DEVICES = 1, 4, 64
_PROPERTIES = struct.Struct("16x I 256s 2048x")  # VkPhysicalDeviceProperties: type and name


def unasked_emulator() -> str | None:
    """Its name, if Vulkan has no other device and the user has not chosen it."""
    devices = [] if any(map(os.environ.get, _CHOICES)) else _devices()
    return devices[0][1] if {kind for kind, _ in devices} == {_TYPE_CPU} else None


def _devices() -> list[tuple[int, str]]:
    """The type and name of each."""
    try:
        vulkan = ctypes.CDLL(_LOADER)
    except OSError:
        return []
    request, instance = (ctypes.c_uint32 * 16)(_INSTANCE_CREATE_INFO), ctypes.c_void_p()
    if vulkan.vkCreateInstance(request, None, ctypes.byref(instance)):
        return []
    handles, count = (ctypes.c_void_p * _MOST_DEVICES)(), ctypes.c_uint32(_MOST_DEVICES)
    has_failed = vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) < 0
    found, properties = [], ctypes.create_string_buffer(_PROPERTIES.size)
    for handle in [] if has_failed else handles[: count.value]:
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        kind, name = _PROPERTIES.unpack(properties.raw)
        found.append((kind, name.split(b"\0")[0].decode(errors="replace")))
    vulkan.vkDestroyInstance(instance, None)
    return found
