#!/bin/sh
# bake-models.sh VENV LANGUAGES [MODEL]... downloads models into the image, with the cached results that hold on every CPU.
# LANGUAGES is a list such as de,ja, or is empty. Each MODEL is a hub name, a pair such as de:en, or "default".
set -eu
venv=$1
languages=$2
shift 2
export HF_HUB_CACHE="$venv/models"
mkdir "$HF_HUB_CACHE"
DRAGOMAN_KERNEL_CACHE=$(mktemp -d)
export DRAGOMAN_KERNEL_CACHE
if [ -n "$languages" ]; then "$venv/bin/dragoman" pull --languages "$languages"; fi
for model in $(echo "$@" | tr , ' '); do
    if [ "$model" = default ]; then "$venv/bin/dragoman" pull; else "$venv/bin/dragoman" pull "$model"; fi
done
# Kernels and packed weights are for this machine's CPU, so each container makes its own and keeps them in its volume.
if [ -d "$DRAGOMAN_KERNEL_CACHE/portable" ]; then mv "$DRAGOMAN_KERNEL_CACHE/portable" "$HF_HUB_CACHE/"; fi
rm -r "$DRAGOMAN_KERNEL_CACHE"
chmod -R a+rX "$HF_HUB_CACHE"
