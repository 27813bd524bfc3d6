#!/bin/sh
# bake-models.sh VENV LANGUAGES [MODEL]... downloads models into the image.
# LANGUAGES is a list such as de,ja, or is empty. Each MODEL is a hub name, a pair such as de:en, or "default".
set -eu
venv=$1
languages=$2
shift 2
export HF_HUB_CACHE="$venv/models"
mkdir "$HF_HUB_CACHE"
if [ -n "$languages" ]; then "$venv/bin/dragoman" pull --languages "$languages"; fi
for model in $(echo "$@" | tr , ' '); do
    if [ "$model" = default ]; then "$venv/bin/dragoman" pull; else "$venv/bin/dragoman" pull "$model"; fi
done
chmod -R a+rX "$HF_HUB_CACHE"
