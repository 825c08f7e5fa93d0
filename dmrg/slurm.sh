#!/usr/bin/env bash
# Runs a study as a SLURM job array, and then gathers its table.
#     bash slurm.sh STUDY.toml FOLDER [SHARDS]
# FOLDER must be on a file system that all nodes share. Submitting again resumes.
set -euo pipefail
study=$1 folder=$2 shards=${3:-16}
# One worker runs on each CPU. It may take the 4 GB of evaluation.memory, and its libraries.
resources=(--cpus-per-task=8 --mem-per-cpu=5G --time=04:00:00)

array=$(sbatch --parsable "${resources[@]}" --array="1-$shards" /dev/stdin "$study" "$folder" "$shards" <<'JOB'
#!/usr/bin/env bash
mpsqcnn sweep "$1" --out "$2" --workers "${SLURM_CPUS_PER_TASK:-1}" --shard "$SLURM_ARRAY_TASK_ID/$3"
JOB
)

# This run also solves whatever a failed shard left, and refines the transitions.
sbatch "${resources[@]}" --dependency="afterany:${array%%;*}" /dev/stdin "$study" "$folder" <<'JOB'
#!/usr/bin/env bash
mpsqcnn sweep "$1" --out "$2" --workers "${SLURM_CPUS_PER_TASK:-1}"
JOB
