#!/bin/bash
# Runs `resumable` until it is done, however often Slurm preempts it or its time runs out:
#
#   cargo build --release -p examples --bin resumable
#   sbatch --requeue examples/slurm/resumable.sbatch target/release/resumable [OPTIONS..]
#
# The snapshot goes in the folder of submission, which every node must be able to reach.
#SBATCH --job-name=resumable
#SBATCH --requeue
#SBATCH --time=60
#SBATCH --signal=B:USR1@60
#SBATCH --open-mode=append

"$1" "resumable-$SLURM_JOB_ID.snapshot" "${@:2}" &
program=$!

# SIGUSR1 says that time is nearly up, and the job must then requeue itself. SIGTERM comes with a preemption, which
# Slurm requeues, or with `scancel`, which must stay cancelled.
is_out_of_time=false
trap 'is_out_of_time=true; kill -TERM $program' USR1
trap 'kill -TERM $program' TERM

# A signal interrupts `wait`, so wait until the program is really gone.
while kill -0 $program 2>/dev/null; do wait $program; done
wait $program
status=$?

if [[ $status == 75 && $is_out_of_time == true ]]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
