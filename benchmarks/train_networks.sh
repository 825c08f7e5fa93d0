#!/usr/bin/env bash
# Trains the shipped networks: all of them, or those named. Usage: train_networks.sh FOLDER [NAME…]
set -euo pipefail
folder=$1
shift
wanted=" $* "

train() {
  if [[ $wanted == "  " || $wanted == *" $1 "* ]]; then
    mpsqcnn train --seed 0 "${@:2}" --out "$folder/$1.npz"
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
z2xz2t=(--symmetry z2xz2t --noise 3 --start)
train z2xz2t-8-full-1 "${z2xz2t[@]}" "$folder/z2xz2t-8.npz" --bits 8 --shots 60 --steps 3500
train z2xz2t-8-full-2 "${z2xz2t[@]}" "$folder/z2xz2t-8-full-1.npz" --polish --shots 100 --steps 1200 --batch 480 --seed 1
train z2xz2t-8-full-3 "${z2xz2t[@]}" "$folder/z2xz2t-8-full-2.npz" --depth 5 --shots 60 --steps 2000
train z2xz2t-8-full-4 "${z2xz2t[@]}" "$folder/z2xz2t-8-full-3.npz" --polish --shots 100 --steps 600 --batch 768
train z2xz2t-8-full-5 "${z2xz2t[@]}" "$folder/z2xz2t-8-full-4.npz" --polish --shots 220 --steps 400 --batch 768 --seed 2
train z2xz2t-8-full-6 "${z2xz2t[@]}" "$folder/z2xz2t-8-full-5.npz" --depth 7 --polish --shots 100 --steps 1600 --batch 96 --seed 3
train z2xz2t-8-full "${z2xz2t[@]}" "$folder/z2xz2t-8-full-6.npz" --polish --shots 150 --steps 400 --batch 384 --seed 4
train time-reversal-16-full-first --noise 2 --shots 400 --steps 4000 --restarts 1
train time-reversal-16-full-second --noise 3 --start "$folder/time-reversal-16-full-first.npz" --polish --shots 1000 --steps 1200 --batch 192
train time-reversal-16-full-third --noise 3 --start "$folder/time-reversal-16-full-second.npz" --polish --shots 2000 --steps 600 --batch 768
train time-reversal-16-full-fourth --noise 3 --start "$folder/time-reversal-16-full-third.npz" --polish --shots 2500 --steps 600 --batch 1152 --seed 1
train time-reversal-16-full-fifth --noise 3 --start "$folder/time-reversal-16-full-fourth.npz" --polish --shots 5000 --steps 600 --batch 1920 --seed 2
if [[ $wanted == "  " || $wanted == *" time-reversal-16-full "* ]]; then
  python -c 'import sys, mpsqcnn as mq; mq.QCNN.load(sys.argv[1]).grow().save(sys.argv[2])' \
    "$folder"/time-reversal-16-full{-fifth,}.npz
fi

# With ground states of random Hamiltonians
train time-reversal-sharp-first --noise 2 --start "$folder/time-reversal-8-full.npz" --ground-states 4800 --shots 1000 --steps 3000
train time-reversal-sharp-second --noise 2 --start "$folder/time-reversal-sharp-first.npz" --ground-states 4800 --polish --shots 1500 --steps 2000 --batch 128
train time-reversal-sharp-third --noise 2 --start "$folder/time-reversal-sharp-second.npz" --depth 4 --ground-states 4800 --polish --shots 3000 --steps 4500 --batch 128
train time-reversal-sharp --noise 2 --start "$folder/time-reversal-sharp-third.npz" --ground-states 6400 --polish --shots 3000 --steps 3000 --batch 128
train z2xz2t-sharp-first --symmetry z2xz2t --noise 1 --start "$folder/time-reversal-sharp-first.npz" --ground-states 2240 --shots 2000 --steps 2000
train z2xz2t-sharp-second --symmetry z2xz2t --noise 1 --start "$folder/z2xz2t-sharp-first.npz" --ground-states 3200 --polish --shots 2000 --steps 3000 --batch 128
train z2xz2t-sharp --symmetry z2xz2t --noise 1 --start "$folder/z2xz2t-sharp-second.npz" --depth 4 --ground-states 3200 --polish --shots 4000 --steps 4000 --batch 128
train z2xz2-sharp-first --symmetry z2xz2 --noise 1 --start "$folder/time-reversal-sharp-first.npz" --ground-states 1280 --shots 2000 --steps 1500
train z2xz2-sharp --symmetry z2xz2 --noise 1 --start "$folder/z2xz2-sharp-first.npz" --ground-states 2400 --polish --shots 2000 --steps 3000 --batch 128
train spin-1-sharp-first --spin 1 --ground-states 1280 --shots 500 --steps 2500 --restarts 1
train spin-1-sharp --spin 1 --start "$folder/spin-1-sharp-first.npz" --ground-states 1920 --polish --shots 1500 --steps 2500

# For experiments. A gate of the network is three CNOTs, each with 1% error.
train time-reversal-device --noise 1 --start "$folder/time-reversal-8-full.npz" --ground-states 4800 --shots 50 --depolarising 0.03 --readout 0.02 --steps 1500
train time-reversal-shadows-first --noise 1 --start "$folder/time-reversal-8-full.npz" --snapshots 100 --steps 1000 --restarts 1
train time-reversal-shadows --noise 1 --start "$folder/time-reversal-shadows-first.npz" --ground-states 4800 --snapshots 100 --steps 1500
