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

# The paper's loss, on two bits without a decoder
train time-reversal-8-majority --symmetry time-reversal --qubits 8 --noise 2 --restarts 48 --steps 10000 --sharpness 100
train time-reversal-4 --symmetry time-reversal --qubits 4 --noise 1 --sharpness 80
train z2xz2t-4 --symmetry z2xz2t --qubits 4 --noise 1 --sharpness 200
train time-reversal-8-product --symmetry time-reversal --qubits 8 --noise 2 --product --sharpness 100
train time-reversal-8-uniform --symmetry time-reversal --qubits 8 --noise 2 --uniform --steps 4000 --sharpness 100
train z2xz2t-8 --symmetry z2xz2t --qubits 8 --noise 3 --restarts 6 --steps 4000 --sharpness 100
train z2xz2t-8-uniform --symmetry z2xz2t --qubits 8 --noise 3 --uniform --restarts 6 --steps 3000 --sharpness 100
train time-reversal-16-first --symmetry time-reversal --qubits 16 --noise 2 --start "$folder/time-reversal-8-majority.npz" --sharpness 100
train time-reversal-16-second --symmetry time-reversal --qubits 16 --noise 3 --start "$folder/time-reversal-16-first.npz" --steps 2000 --sharpness 100
train time-reversal-16 --symmetry time-reversal --qubits 16 --noise 3 --start "$folder/time-reversal-16-second.npz" --polish --steps 3000 --sharpness 200

# Votes of few shots
train time-reversal-8 --noise 2 --start "$folder/time-reversal-8-majority.npz" --shots 300 --steps 6000 --restarts 1
train time-reversal-8-full-first --noise 2 --restarts 10 --steps 5000
train time-reversal-8-full --noise 2 --start "$folder/time-reversal-8-full-first.npz" --polish --shots 230 --steps 2500
train z2xz2t-8-full --symmetry z2xz2t --noise 3 --start "$folder/z2xz2t-8.npz" --bits 8 --shots 60 --steps 3500
train time-reversal-16-full-first --noise 2 --shots 400 --steps 4000 --restarts 1
train time-reversal-16-full-second --noise 3 --start "$folder/time-reversal-16-full-first.npz" --polish --shots 1000 --steps 1200 --batch 192
train time-reversal-16-full --qubits 16 --noise 3 --start "$folder/time-reversal-16-full-second.npz" --polish --shots 1000 --steps 20

# With ground states of random Hamiltonians
train time-reversal-sharp --noise 2 --start "$folder/time-reversal-8-full.npz" --ground-states 4800 --shots 1000 --steps 3000
train z2xz2t-sharp --symmetry z2xz2t --noise 1 --start "$folder/time-reversal-sharp.npz" --ground-states 2240 --shots 2000 --steps 2000
train z2xz2-sharp --symmetry z2xz2 --noise 1 --start "$folder/time-reversal-sharp.npz" --ground-states 1280 --shots 2000 --steps 1500
train spin-1-sharp --spin 1 --ground-states 1280 --shots 500 --steps 2500 --restarts 1
