# Gives both workers a GPU. The host needs NVIDIA's driver and container toolkit.
x-gpu: &gpu
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: 1
            capabilities: [gpu]

services:
  suggest: *gpu
  background: *gpu
