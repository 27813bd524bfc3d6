#!/bin/sh
# install-torch.sh PYTHON [cpu|cuda] installs PyTorch. Without a GPU, the default is the CPU build, which is gigabytes smaller.
set -eu
version=2.13.0
pip="$1 -m pip install --quiet"
wanted=${2:-$(nvidia-smi >/dev/null 2>&1 && echo cuda || echo cpu)}

if [ "$wanted" = cpu ] && [ "$(uname -s)" = Linux ]; then
    echo "Installing the CPU build of PyTorch $version."
    # Try pip's configured index first, which may be a mirror, and then PyTorch's own.
    $pip "torch==$version+cpu" 2>/dev/null && exit
    $pip --retries 1 --timeout 15 --index-url https://download.pytorch.org/whl/cpu "torch==$version" 2>/dev/null && exit
    echo "The CPU build is not available. Falling back to the default build."
fi
echo "Installing PyTorch $version."
# "===" asks for exactly this build. "==" would also accept a CPU build from a mirror.
$pip "torch===$version"
