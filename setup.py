"""Builds the LSTM's kernel. Where that fails, the package installs without it and torch does the work."""

from setuptools import Extension, setup

# These overrule a user's -ffast-math, which spoils results. At linking it would even zero the process's tiny floats.
EXACT = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations"]
kernel = Extension(
    "tw_agents.nn.encoders._lstm_kernel",
    ["agents/nn/encoders/lstm_kernel.c"],
    extra_compile_args=[*EXACT, "-mprefer-vector-width=512", "-fopenmp-simd", "-fno-trapping-math", "-fno-wrapv"],
    extra_link_args=EXACT,
    optional=True,
)
setup(ext_modules=[kernel])
