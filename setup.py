"""Builds the LSTM's kernel. Where that fails, the package installs without it and torch does the work."""

from setuptools import Extension, setup

kernel = Extension(
    "tw_agents.networks.encoders._lstm_kernel",
    ["agents/networks/encoders/lstm_kernel.c"],
    extra_compile_args=["-O3", "-mprefer-vector-width=512", "-fopenmp-simd", "-fno-trapping-math", "-fno-wrapv"],
    optional=True,
)
setup(ext_modules=[kernel])
