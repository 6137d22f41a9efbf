# Launch on each machine, adding --machine_rank 0 or 1 and --main_process_ip. --out must be a folder that both see.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 8
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no"  # tellapart then picks bf16 if the card has it.
use_cpu: false
