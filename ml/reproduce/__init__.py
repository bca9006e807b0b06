"""Run the experiments of Chen and Dhingra (2023) and of Raj et al. (2020), and report them beside the papers."""
