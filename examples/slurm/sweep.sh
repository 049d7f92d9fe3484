#!/bin/bash
# Shares the points of a sweep between four GPUs: sbatch sweep.sh
#SBATCH --job-name=patterns
#SBATCH --ntasks=4
#SBATCH --gpus-per-task=1
#SBATCH --time=00:10:00
set -euo pipefail

srun --mpi=pmix --kill-on-bad-exit \
    millrace run reaction-diffusion --sweep feed=0.02:0.06:0.005 --sweep kill=0.058,0.06,0.062
