#!/bin/sh
# install-torch.sh PYTHON [cpu|cuda]. By default it takes the CPU build, which is gigabytes smaller, if there is no GPU.
set -eu
version=2.13.0
pip="$1 -m pip install --quiet"
wanted=${2:-$(nvidia-smi >/dev/null 2>&1 && echo cuda || echo cpu)}

if [ "$wanted" = cpu ] && [ "$(uname -s)" = Linux ]; then
    echo "Installing the CPU build of PyTorch $version."
    # First from wherever pip already looks, such as a mirror, and then from PyTorch's own index.
    $pip "torch==$version+cpu" 2>/dev/null && exit
    $pip --retries 1 --timeout 15 --index-url https://download.pytorch.org/whl/cpu "torch==$version" 2>/dev/null && exit
    echo "It could not be had, so the ordinary build takes its place."
fi
echo "Installing PyTorch $version."
# Three signs ask for just this build, where two would also take a CPU build that a mirror has.
$pip "torch===$version"
