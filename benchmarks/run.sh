#!/usr/bin/env bash
# Runs the benchmarks, all or those named, on an idle Linux machine. Tables go to results/.
set -euo pipefail
cd "$(dirname "$0")"
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE # let OpenBLAS pick its fastest kernels
names=("$@")
[[ $# -gt 0 ]] || names=(training order circuits libraries solver charges spectra chains phases timings studies networks devices)
for name in "${names[@]}"; do
  if [[ $name == studies || $name == timings || $name == devices || $name == networks ]]; then
    python "bench_$name.py" # as a user would run them
  else
    # Peers and mpsqcnn get one core each.
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 taskset -c 0 python "bench_$name.py"
  fi
done
