#!/bin/sh
# bake-models.sh VENV [MODEL]... downloads models into the image. Each is a hub name, a pair such as de:en, or "default".
set -eu
venv=$1
shift
export HF_HUB_CACHE="$venv/models"
mkdir "$HF_HUB_CACHE"
for model in $(echo "$@" | tr , ' '); do
    if [ "$model" = default ]; then "$venv/bin/dragoman" pull; else "$venv/bin/dragoman" pull "$model"; fi
done
chmod -R a+rX "$HF_HUB_CACHE"
