#!/bin/bash
# One worker for each task of a job array. Submit the experiment first, and then:
#
#   export EVOHERD_COORDINATOR=http://HOST:7433 EVOHERD_TOKEN_FILE=~/.evoherd-token
#   sbatch --array=1-32 --cpus-per-task=8 deploy/slurm/workers.sbatch [--evaluator NAME=COMMAND]...
#
# Arguments go to `evoherd worker`. At the time limit, on pre-emption and on scancel, Slurm sends
# SIGTERM, and the worker hands back its work.
#SBATCH --job-name=evoherd
#SBATCH --array=1-4
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --output=evoherd-%A_%a.log
#SBATCH --open-mode=append
set -eu

: "${EVOHERD_COORDINATOR:?export it as http://HOST:7433 before sbatch}"
export EVOHERD_NAME=$SLURMD_NODENAME-$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID
export EVOHERD_SLOTS=${EVOHERD_SLOTS:-$SLURM_CPUS_PER_TASK}
# Gives the allocation back after this many seconds without work.
export EVOHERD_IDLE_EXIT=${EVOHERD_IDLE_EXIT:-300}

exec evoherd worker "$@"
