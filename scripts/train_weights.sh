#!/usr/bin/env bash
# Train the shipped fundus networks, each on a core of its own. Repeat the command to resume.
#
#   scripts/train_weights.sh DATA RUNS
#
# DATA holds retinal/, natural/ and pairs/, as docs/models.md describes.
set -euo pipefail
data=$1 runs=$2
export TF_ENABLE_ONEDNN_OPTS=1  # off by default on some processors, where it saves a quarter

train() {
    local core=$1 run=$2
    shift 2
    taskset -c "$core" retina-tf train "$data/retinal" --natural "$data/natural" \
        --pairs "$data/pairs" -o "$runs/$run" "$@"
}

family() {
    local core=$1 name=$2 steps=$3
    local -A seeds=([1]=0 [3]=0 [4]=$7)  # seeds differ in how well their weights take int8
    local -A further_steps=([1]=$4 [3]=$5 [4]=$6)
    train "$core" "$name-x2" --recipe "$name" --steps "$steps"
    for scale in 1 3 4; do
        train "$core" "$name-x$scale" --from "$runs/$name-x2/model.keras" --scale "$scale" \
            --steps "${further_steps[$scale]}" --learning-rate 0.001 --seed "${seeds[$scale]}"
    done
}

family 0 fundus 35556 2000 5000 4500 1 &
family 1 fundus-large 22222 1000 1500 1000 0
wait $!
