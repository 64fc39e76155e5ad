"""Builds the LSTM's kernel. Where that fails, the package installs without it and torch does the work."""

from setuptools import Extension, setup

kernel = Extension(
    "tw_agents.nn.encoders._lstm_kernel",
    ["agents/nn/encoders/lstm_kernel.c"],
    extra_compile_args=["-O3", "-mprefer-vector-width=512", "-fopenmp-simd", "-fno-trapping-math", "-fno-wrapv", "-fno-fast-math"],
    optional=True,
)
setup(ext_modules=[kernel])
