"""Loads ONNX Runtime."""

import os
from types import ModuleType
from typing import Any


def runtime() -> ModuleType:
    """ONNX Runtime, told before it loads not to send usage reports to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def one_thread_session(onnx: bytes) -> Any:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every picture size that it has seen.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
