#!/bin/bash
# Reconstructs one scan on eight GPUs: sbatch reconstruct.sh SCAN OUTPUT
# If the job runs out of time, submit it again, and it goes on from its snapshot.
#SBATCH --job-name=reconstruct
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=00:30:00
#SBATCH --signal=TERM@60
set -euo pipefail

scan=${1:?give the scan}
output=${2:?give the output}

# `srun --mpi=list` shows what your site offers in place of pmix.
srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    millrace run reconstruct --set "scan=$scan" --set "output=$output" \
    --snapshot "$output.snapshot" --resume --report "report-$SLURM_JOB_ID.json"
