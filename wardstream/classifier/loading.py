"""From the `classifier.model` setting to a detector."""

from pathlib import Path

from wardstream.classifier.detector import Detector, DetectorError
from wardstream.classifier.factory import FactoryDetector, is_factory_spec

BUILTIN_FOLDER = Path(__file__).parent / "model"


def load_detector(model: str) -> Detector:
    """Load `builtin`, a folder written by `wardstream detector train`, or `package.module:factory`."""
    if model == "builtin":
        return _load_folder(BUILTIN_FOLDER, family="builtin")
    if is_factory_spec(model):
        return FactoryDetector(model)
    if model and _is_folder(model):
        return _load_folder(Path(model).expanduser(), family="trained")
    raise DetectorError(
        f"unknown detector {model!r}: use builtin, a folder written by `wardstream detector train`,"
        " or package.module:factory"
    )


def _is_folder(model: str) -> bool:
    try:
        return Path(model).expanduser().is_dir()
    except (OSError, RuntimeError):  # too long for a path, or the home of an unknown user
        return False


def _load_folder(folder: Path, *, family: str) -> Detector:
    # Imported here so that a process with no model never loads ONNX Runtime.
    from wardstream.classifier.windowed import WindowedDetector

    return WindowedDetector(folder, family=family)
