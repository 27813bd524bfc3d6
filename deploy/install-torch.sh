#!/bin/sh
# install-torch.sh PYTHON [cpu|cuda|cu126] installs a build of PyTorch. The default is the one that suits this machine.
#   cpu    is gigabytes smaller than the others.
#   cuda   is built for CUDA 13, which needs driver 580 and a Turing GPU or newer.
#   cu126  is built for CUDA 12.6, which needs driver 525. It has no code for GPUs newer than Hopper.
set -eu
version=2.13.0
pip="$1 -m pip install --quiet"

suitable_build() {
    nvidia-smi >/dev/null 2>&1 || { echo cpu; return; }
    nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null |
        awk -F', ' '$2 + 0 > 0 && $2 + 0 < 10 && ($1 + 0 < 580 || $2 + 0 < 7.5) { old = 1 } END { print old ? "cu126" : "cuda" }'
}

# Tries pip's configured index first, which may be a mirror, and then PyTorch's own.
install_build() {
    $pip "torch==$version+$1" 2>/dev/null ||
        $pip --retries 1 --timeout 15 --index-url "https://download.pytorch.org/whl/$1" "torch==$version"
}

wanted=${2:-$(suitable_build)}
case $wanted in
cuda) ;;
cpu)
    if [ "$(uname -s)" = Linux ]; then
        echo "Installing the CPU build of PyTorch $version."
        install_build cpu 2>/dev/null && exit
        echo "The CPU build is not available. Falling back to the default build."
    fi
    ;;
cu126)
    echo "Installing PyTorch $version for CUDA 12.6."
    install_build cu126
    exit
    ;;
*)
    echo "The build of PyTorch must be cpu, cuda or cu126, not $wanted." >&2
    exit 2
    ;;
esac
echo "Installing PyTorch $version."
# "===" asks for exactly this build. "==" would also accept a CPU build from a mirror.
$pip "torch===$version"
