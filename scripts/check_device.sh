#!/usr/bin/env bash
# Run examples/stream.py on an int8 export's test input, with numpy and LiteRT but no TensorFlow,
# and compare with the expected output.
#
#   scripts/check_device.sh EXPORT            in a fresh environment on this processor
#   scripts/check_device.sh EXPORT aarch64    under Debian's qemu-user
set -euo pipefail
export_folder=$1 project=$(cd "$(dirname "$0")/.." && pwd) work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install=(python3 -m pip install --quiet --target "$work/packages")

if [ "${2:-}" = aarch64 ]; then
    mkdir -p "$work"/{lists,cache/archives}/partial
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work/cache"
        -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends python3 libstdc++6
    for package in "$work"/cache/archives/*.deb; do dpkg-deb --extract "$package" "$work/root"; done
    [ -e "$work/root/lib" ] || ln -s usr/lib "$work/root/lib"
    # XNNPACK picks its kernels from this file, and qemu would show it the host's.
    mkdir -p "$work/root/proc"
    for core in $(seq 0 $(($(nproc --all) - 1))); do
        printf '%s\n' "processor : $core" "Features : fp asimd" "CPU implementer : 0x41" \
            "CPU architecture : 8" "CPU variant : 0x0" "CPU part : 0xd08" "CPU revision : 3" ""
    done >"$work/root/proc/cpuinfo"
    python=(qemu-aarch64 -cpu cortex-a72 -L "$work/root" "$work/root/usr/bin/python3" -S)
    version=$("${python[@]}" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    "${install[@]}" --only-binary :all: --python-version "$version" \
        --platform=manylinux_2_{27,28}_aarch64 numpy ai-edge-litert
else
    python=(python3 -S)
    "${install[@]}" numpy ai-edge-litert
fi
"${install[@]}" --no-deps "$project"

export PYTHONPATH=$work/packages
side=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["input"]["shape"][1])' \
    <"$export_folder/model.json")
"${python[@]}" "$project/examples/stream.py" "$export_folder/model.tflite" "$side" "$side" \
    <"$export_folder/input.bin" >"$work/output.bin"
"${python[@]}" - "$export_folder" "$work/output.bin" <<'PYTHON'
import json, pathlib, platform, sys
import numpy as np

folder = pathlib.Path(sys.argv[1])
card = json.loads((folder / "model.json").read_text())
side, margin = card["input"]["shape"][1] * card["scale"], card["halo"] * card["scale"]
output = np.fromfile(sys.argv[2], np.uint8).reshape(side, side, 3)[margin:-margin, margin:-margin]
difference = np.abs(output.ravel() - np.fromfile(folder / "expected_output.bin", np.uint8).astype(int))
print(f"{platform.machine()}: at most {difference.max()} levels from the expected output")
sys.exit(int(difference.max() > 1))
PYTHON
