#!/usr/bin/env bash
# Trains the shipped networks: all of them, or those named. Usage: train_networks.sh FOLDER [NAME…]
set -euo pipefail
folder=$1
shift
wanted=" $* "

train() {
  if [[ $wanted == "  " || $wanted == *" $1 "* ]]; then
    mpsqcnn train "${@:2}" --seed 0 --out "$folder/$1.npz"
  fi
}

train time-reversal-8 --symmetry time-reversal --qubits 8 --noise 2 --restarts 48 --steps 10000
train time-reversal-4 --symmetry time-reversal --qubits 4 --noise 1 --sharpness 80
train z2xz2t-4 --symmetry z2xz2t --qubits 4 --noise 1 --sharpness 200
train time-reversal-8-product --symmetry time-reversal --qubits 8 --noise 2 --product
train time-reversal-8-uniform --symmetry time-reversal --qubits 8 --noise 2 --uniform --steps 4000
train z2xz2t-8 --symmetry z2xz2t --qubits 8 --noise 3 --restarts 6 --steps 4000
train z2xz2t-8-uniform --symmetry z2xz2t --qubits 8 --noise 3 --uniform --restarts 6 --steps 3000
train time-reversal-16-first --symmetry time-reversal --qubits 16 --noise 2 --start "$folder/time-reversal-8.npz"
train time-reversal-16-second --symmetry time-reversal --qubits 16 --noise 3 --start "$folder/time-reversal-16-first.npz" --steps 2000
train time-reversal-16 --symmetry time-reversal --qubits 16 --noise 3 --start "$folder/time-reversal-16-second.npz" --polish --steps 3000 --sharpness 200
